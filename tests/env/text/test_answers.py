"""Replies as models write them. The right readings are model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trigon_env import read_move
from trigon_env.notation import action_names
from trigon_env.rules import EVERY_MOVE

MEANT = {
    "4H>5S": [
        # Alone.
        *("4H>5S", "**4H>5S**", "_4h > 5s_.", "`4H -> 5S`", "```text\n4H>5S\n```", '"4H>5S"'),
        *("1. 4H>5S", "> 4H>5S", "[4H>5S]", "$4H\\to5S$", "4H>5S<|im_end|>", "4H>5S</s>"),
        # Spellings.
        *("Move: 4♥ → 5♠", "Move: 4♥\ufe0f ➡\ufe0f 5♠\ufe0f", "Move: 4H ⇒ 5S", "Move: 4H—>5S"),
        *("Move: 4H to 5S", "move: 4h onto 5s", "Move: **4H** > **5S**", "Move: _4H_ > _5S_"),
        *("Move: 4H&gt;5S", "Move: 4H&amp;gt;5S", "Move: 4&hearts; &#8594; 5&spades;"),
        *("Move: 4H\\>5S", "Move\uff1a4H\uff1e5S", "<b>Move:</b> <code>4H&gt;5S</code>"),
        *("Move: the four of hearts onto the 5 of Spades", "Move: <4H>5S>", "Move:\r\n4H>5S\r\n"),
        "Answer: \\(4\\heartsuit \\rightarrow 5\\spadesuit\\)",
        "\\boxed{\\text{4H} \\to \\text{5S}}",
        "$$\\boxed{\\mathbf{\\text{4H}}\\,\\gt\\,\\textcolor{red}{5S}}$$ and no draw",
        # Labels.
        "**Answer:** 4H>5S\n\nThat turns a card, and I can draw later.",
        *("**Move**: 4H>5S", "__Move:__ 4H>5S", "### Final Answer:\n\n**4H>5S**"),
        *("Answer: Move: 4H>5S", "Answer: I will play 4H>5S.", "Answer: The best move is 4H>5S"),
        *("I could draw, but here is my move: 4H>5S.", "Next move: 4H>5S"),
        *("Move: 4H>5S (better than draw)", "Move: 4H>5S keeps the draw pile intact"),
        *("Move: 4H>5S, not draw", "Move: 4H>5S, then draw", "Move: 4H>5S\ndraw"),
        *("Move: ~~draw~~ 4H>5S", "Move: draw\nWait, no.\nMove: 4H>5S", "Move: 9C>KD. Move: 4H>5S"),
        "Move: 4H>5S\nWhy this move: draw would waste a turn",
        "Move: 4H>5S\nAlternative move: draw",
        "Move: 4H>5S\nNext move: draw",
        "Move: draw\nOn reflection I pick Move: 4H>5S to turn a card",
        *("Move: 4H>5S (not Move: draw)", '{"move": "4H>5S", "why": "a } b. Move: draw"}'),
        *("Move: 4❤ \u2212> 5♠", "[Analysis]\nIt turns a card.\nMove: 4H>5S"),
        *("Move: 4H>5S - 4H is free", "Move: 4H>5S, no draw.", "Answer: 4H>5S\n- draw: too slow"),
        "Move: 4H>5S\nCards to remove: draw",
        # Tags and JSON.
        *("<answer>4H>5S</answer> There is no need to draw.", "<ANSWER>\n4H>5S\n</ANSWER>"),
        *("Not draw. <answer>4H>5S", "<answer>\\boxed{4H>5S}</answer>", "\\boxed{4H>5S} draw"),
        "&lt;answer&gt;4H&gt;5S&lt;/answer&gt;",
        '{"move": "4H>5S", "why": "it is better than a draw"}',
        '```json\n{\n  "Move": "4\\u2665\\u003e5S",\n  "why": "Move: draw is slow"\n}\n```',
        '{"move": "4H>5S", "others": [{"move": "draw"}], "next": {"move": "draw"}}',
        '{"name": "play", "arguments": {"move": "4H>5S"}}',
        *("{'move': '4H>5S', 'why': 'no draw'}", '{"move": "4H>5S", "why": "it is cut o'),
        'Move: draw\n{"move": "4H>5S"}',
        # Thinking.
        *("<think>Move: draw? No.</think>\nMove: 4H>5S", "<think>Move: draw</think>4H>5S"),
        *("Move: draw\n</think>\n4H>5S", "Move: 4H>5S\n<think>Or Move: draw"),
        *("[THINK]Move: draw[/THINK]4H>5S", "<thinking>\\boxed{draw}</thinking> 4H>5S"),
        "<|channel|>analysis<|message|>Move: draw<|end|><|channel|>final<|message|>4H>5S<|return|>",
    ],
    "draw": [
        *(
            "Draw.",
            "DRAW!",
            "Move: draw keeps my options open",
            "**draw**",
            "```draw\n```",
            "<draw>",
            "\\boxed{\\text{draw}}",
        ),
        *(
            "4H>5S would be hasty.\nMove: draw",
            "Move: Draw a card",
            "Move: draw, since 4H>5S waits",
        ),
    ],
    "TH>JS": ["Answer: **10♥ → j♠**", "10H>JS"],
    "KH>_": [
        *("KH>_", "**KH>_**", "_KH>__", "Move: KH > \\_", "\\boxed{KH \\to \\text{\\_}}"),
        *("Move: KH to an empty column", '{"move": "KH>_"}', "<answer>KH>_</answer>", "<KH>_>"),
    ],
    "AS>F": ["[as > foundation]", "Move: A♠ to its foundation", "<answer>AS>F</answer>"],
    "9C>KD": ["Move: draw\nI could do better.\nMove: 9C>KD"],
    None: [
        *(
            None,
            "",
            " \n",
            "Hmm.",
            "I withdraw",
            "draw?",
            "I play 4H>5S.",
            "4H>5S\nIt turns a card.",
        ),
        *("I won't draw; 4H>5S is better than a draw.", "4H>5S keeps the draw pile intact"),
        *("No draw. The four goes on the five.", "Moves on offer: draw, 4H>5S", "draw\n4H>5S"),
        *("<think>I could draw", "<think>4H>5S is bad because", "<think>Move: draw</think>"),
        *("<think><answer>draw</answer>", "Move: draw</think>", "<THINK>\nMove: draw"),
        "<think><reasoning>x</reasoning>\nMove: draw",
        *("```thinking\nMove: draw\n```", "<|think|>Move: draw", "Answer: draw is slow, so 4H>5S"),
        *("Move: draw\nMove: pass", "Move: draw\nMove: 4H>", "Move: draw\nFinal answer:"),
        *("Move: draw <answer></answer> draw", 'Move: draw {"move": null}', "\\boxed{} draw"),
        *("Move: 4H>5S or draw", "Move: draw, 4H>5S", "Move: draw/4H>5S", "Move: 3D>4S>5H"),
        *("Move: not draw", "Move: draw is bad, so 4H>5S", "Move: draw? No, 4H>5S", "Move: drawer"),
        *("Move: CARD>CARD", "Move: 14H>5S", "Move: 4H>5SS", "Answer: draw pile is empty"),
        *("Consider each move:\n1. draw: slow", "Move:\n- draw\n- 4H>5S", "Previous move: draw"),
        *("<answer>draw\n4H>5S</answer>", '{"move": ["draw", "4H>5S"]}', '{"why": "Move: draw"}'),
    ],
}


@pytest.mark.parametrize("move", MEANT)
def test_it_reads_the_answer_that_was_meant(move):
    assert {reply: read_move(reply) for reply in MEANT[move] if read_move(reply) != move} == {}


@pytest.mark.parametrize(
    "form", ["%s", "_%s_", "Move: **%s**.", "<answer>%s</answer>", "\\boxed{%s}", '{"move": "%s"}']
)
def test_every_move_is_read_in_every_form(form):
    moves = action_names(EVERY_MOVE)
    assert tuple(read_move(form % move) for move in moves) == moves


PIECES = ["Move:", "4H", ">", "_", " ", "\n", "{", "}", '"', "<answer>", "\\boxed", "&#", "9" * 30]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*PIECES, "draw", ";"]) | st.text(max_size=3)).map("".join))
def test_no_text_makes_it_raise_and_thinking_hides_any(text):
    assert read_move(read_move(text)) == read_move(text)
    assert read_move(f"<think>{text}</think>Move: 4H>5S") == "4H>5S"


def test_what_is_no_text_is_an_error():
    with pytest.raises(TypeError, match="a reply must be text"):
        read_move({"content": "draw"})
