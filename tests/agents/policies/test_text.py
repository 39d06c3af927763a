import json
import re

import numpy as np
import pytest

from tests.train.commands import output_of
from trigon_agents import evaluate, from_text
from trigon_env import AsText, TrigonEnv

QUICK = {"solver_budget": 0, "workers": 1}


def last_on_offer(prompt):
    return re.search("Moves on offer: (.*)", prompt)[1].split(", ")[-1]


class LastAction:
    def __init__(self, mode):
        self.mode = mode

    def act(self, observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def rows_of(result):
    return {row["name"]: row for row in result["agents"]}


@pytest.mark.parametrize(("game", "mode"), [("thumb_and_pouch", "useful"), ("trigon", "onward")])
def test_it_plays_the_games_of_the_same_policy_in_numbers(game, mode):
    batches = []

    def reply(prompts):
        batches.append(len(prompts))
        return (f"Not draw. I play {last_on_offer(prompt)}." for prompt in prompts)

    agents = {"text": from_text(reply, game, mode), "numbers": LastAction(mode)}
    rows = rows_of(evaluate(agents, deals=12, **QUICK))
    for key in ("wins", "mean_banked", "moves_per_win", "illegal_games"):
        assert rows["text"][key] == rows["numbers"][key]
    assert (batches[0], rows["text"]["forfeited_games"]) == (12, 0)


def test_its_prompt_is_that_of_the_text_environment():
    env, prompts = AsText(TrigonEnv("chinaman", mode="useful")), []
    prompt, info = env.reset(seed=0)
    agent = from_text(lambda asked: prompts.extend(asked) or [info["moves"][0]], "chinaman")
    action = agent.act(env.unwrapped.positions().observations(), info["action_mask"][None])
    assert (prompts, action.tolist()) == ([prompt], [info["action_mask"].argmax()])


def test_only_refused_replies_are_asked_again_and_each_is_told_why():
    env = TrigonEnv("klondike")
    observation, info = env.reset(options={"deal": 7})
    answers, asked = iter([["draw", "pass", "KS>_"], ["4H>5S", "AS>F"], ["4H>JC"]]), []
    agent = from_text(lambda prompts: asked.append(prompts) or next(answers), "klondike", "full")
    actions = agent.act(np.tile(observation, (3, 1)), np.tile(info["action_mask"], (3, 1)))
    assert actions.tolist() == [0, env.parse_action("4H>5S"), -1]
    assert "names no move" in asked[1][0]
    assert "there is no space" not in asked[1][0]
    assert "there is no space" in asked[2][0]
    assert "AS has not been turned up" in asked[2][0]


def test_three_refusals_lose_the_game_and_the_transcript_has_them_all(tmp_path):
    asked = []

    def reply(prompts):
        asked.extend(prompts)
        is_first = len(asked) == len(prompts)
        return [last_on_offer(prompt) if is_first else 'Je "passe"\n♠' for prompt in prompts]

    path = tmp_path / "transcript.jsonl"
    result = evaluate({"mine": from_text(reply, "klondike")}, deals=4, transcript=path, **QUICK)
    row = rows_of(result)["mine"]
    assert (result["game"], row["wins"], row["forfeited_games"]) == ("klondike", 0, 4)
    lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert sorted(line["prompt"] for line in lines) == sorted(asked)
    first, *others = (line for line in lines if line["deal"] == 2)
    assert (first["agent"], first["move"]) == ("mine", last_on_offer(first["prompt"]))
    assert [(line["attempt"], line["reply"], line["refused"]) for line in others] == [
        (attempt, 'Je "passe"\n♠', "it names no move") for attempt in (1, 2, 3)
    ]


def only_draws(game):
    return from_text(lambda prompts: ["draw"] * len(prompts), game, "full")


def test_the_commands_take_it_and_stop_at_its_forfeit(tmp_path):
    agent, game = f"{__name__}:only_draws", ("--game", "thumb_and_pouch")
    path = tmp_path / "transcript.jsonl"
    table = output_of("eval", agent, *game, "--deals", 2, "--workers", 1, "--transcript", path)
    assert "lost 2 games by naming no legal move" in table
    assert len(path.read_text().splitlines()) == 2 * (24 + 3)
    assert output_of("replay", agent, *game).endswith("0 of 52 banked after 24 moves.\n")
    typed = "draw\n" * 24 + "hint"
    assert "no legal move" in output_of("play", "--deal", 0, *game, "--agent", agent, typed=typed)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda prompts: "draw", "must return a list, with one text a prompt"),
        (lambda prompts: ["draw"], "returned 1 text for 4 prompts"),
        (lambda prompts: [None] * len(prompts), "each reply must be text, not None"),
    ],
)
def test_a_faulty_function_is_reported_and_loses_no_game(reply, cause):
    with pytest.raises(ValueError, match=f"the agent mine .*{cause}"):
        evaluate({"mine": from_text(reply, "klondike")}, deals=4, **QUICK)


def test_its_arguments_are_checked():
    with pytest.raises(TypeError, match="must be a function"):
        from_text("gpt2")
    with pytest.raises(ValueError, match="unknown mode 'usefull'"):
        from_text(list, "klondike", "usefull")
