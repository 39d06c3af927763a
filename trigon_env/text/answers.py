"""The move that a reply gives as its answer. In doubt there is none, since a refusal is cheap."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from trigon_env.checks import brief
from trigon_env.notation import CARD_NAMES, in_plain_capitals, parse_card

_ENTITY = re.compile(r"&(?:amp;)?(#?\w{1,20};|gt)")  # Some gateways escape twice.

# Thinking, in the marks of each family of models.
_THOUGHT = r"think|thinking|thoughts?|reasoning|reflection|analysis|scratchpad"
_THINKING_MARK = re.compile(rf"<\|? ?(/?) ?(?:\w++:)?({_THOUGHT})(?: \w++=[^<>]*+)? ?\|?>", re.I)
_OPENS_THINKING = re.compile(
    r"\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|?>(?:analysis|thought)"
)
_CLOSES_THINKING = re.compile(
    r"\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<channel\|>|(?:<\|channel\|>|assistant)final"
)
_FENCED_THINKING = re.compile(rf"```(?:{_THOUGHT})\b.*?(?:```|\Z)", re.DOTALL)


def _in_braces(content: str) -> str:
    """Nested five deep at most."""
    return rf"\{{(?:{content}|" * 5 + "(?!)" + r")*+\}" * 5


_OBJECT = re.compile(r'(?=\{\s*+")' + _in_braces(r'[^{}"\\]++|"(?:[^"\\]++|\\.)*+"'))
_BOXED = re.compile(r"\\boxed\s?(" + _in_braces("[^{}]++") + r"|\{.*+)", re.I)
_TAG = r"(?:final_)?(?:answer|move)\s?>"
_TAGGED = re.compile(rf"<{_TAG}((?:[^<]++|<(?!/?{_TAG}))*+)", re.I)

# In this order, on text in capitals.
_MARKUP = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"~~[^~\n]*+~~", " "),  # Struck out.
        (r"<\|[^<>\n]*+>|</?(?:BR|P|DIV|LI)\s?/?>", "\n"),
        (r"</?(?!DRAW\b|[ATJQK][CDHS]\b)[A-Z]\w*+(?: \w++=[^<>\n]*+)?>", " "),  # HTML.
        (r"```[A-Z]++\n(?=[^`]++```)", "\n"),
        (r"\\(?:TO|GT|TEXTGREATER|MAPSTO|IMPLIES|(?:LONG|X)?RIGHTARROW)(?![A-Z])", ">"),
        (r"\\([CDHS])(?:LUB|IAMOND|EART|PADE)S?(?:UIT)?\b", r"\1"),
        (r"\\TEXTUNDERSCORE\b", "_"),
        (r"\\(?:TEXT)?COLOR\{\w++\}|\\[A-Z]++|\\[,;:!()\[\]]", " "),
        (r"[\u2018\u2019]", "'"),
        (r"""[*`$~^{}\\"“”]|'(?!T\b|LL\b)""", " "),
        (r"[⇒⇨⇾↦⟶⟹⟼⭢⮕➔➙-➾▶►▸»]", ">"),
        (r"[\u2010-\u2015\u2212]", "-"),
        ("❤", "H"),
        (r"[^\S\n]++", " "),
        (r"(>|TO ) ?_++(?![A-Z\d])", r"\1 SPACE"),  # Any other underscore is Markdown's.
        (r"[ _]++", " "),
        (r" ?\n\s*+", "\n"),
    ]
]

_RANK_WORDS = "ACE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING"
_RANKS = {word: str(number) for number, word in enumerate(_RANK_WORDS.split(), 1)}
_RANK = r"1[0-3]?|[2-9ATJQK]"
_CARD_IN_WORDS = re.compile(
    rf"\b({'|'.join(_RANKS)}|{_RANK}) (?:OF )?(CLUB|DIAMOND|HEART|SPADE)S?\b"
)
_CARD = rf"(?:{_RANK}) ?[CDHS]"
_ARROW = r" ?(?:[-=]*+>++|-|\b(?:TO|ON|ONTO|INTO)\b) ?(?:(?:THE|ITS|AN?) (?![CDHS]\b))?"
_MOVE = re.compile(
    rf"(?:DRAW|(?P<card>{_CARD}){_ARROW}"
    rf"(?:(?P<onto>{_CARD})|(?P<bank>F|FOUNDATIONS?)|SPACE|EMPTY(?: COLUMN| SPACE)?))\b"
)

_LABEL = re.compile(r"\b(?:MOVE|ANSWER) ?:")
_CLAUSE_START = re.compile(
    r"(?:^|[^\w ]) ?(?:(?:SO|AND|BUT|THUS|THEREFORE|ACTUALLY|MY|THE|FINAL|BEST|CORRECT|CHOSEN) )*$"
)
_ASIDE = re.compile(
    r"\b(?:ALTERNAT\w+|\w*OTHER|SECOND|SECOND.BEST|BACKUP|FALLBACK|PREVIOUS|LAST|FOLLOW.?UP|EACH"
    r"|POSSIBLE|CANDIDATE|EXAMPLE|BAD|WORS[ET]|WRONG|ILLEGAL|INVALID|REJECTED|AVOID|NOT) $"
)
_DECORATION = r"[^\w;?]*+(?:1[.)] )?"
_LEAD_IN = re.compile(
    rf"{_DECORATION}(?:(?:I|I'LL|WILL|MY|THE|BEST|MOVE|ANSWER|IS|TO|PLAY|CHOOSE|PUT|PLACE)\s)*+"
)
_ALONE = re.compile(rf"{_DECORATION}{_MOVE.pattern}[^\w?]*+")

# What may follow a move.
_SECOND_THOUGHTS = re.compile(
    r" ?\?(?! ?$)| (?:(?:IS|WOULD BE|SEEMS|LOOKS) (?:NOT|BAD|WORSE|WRONG|ILLEGAL|TEMPTING)\b"
    rf"|(?:IS|DOES|WO|CA)N'T)| ?-?> ?{_CARD}\b"
)
# Unlike a card's move, "draw" is also a word: "Answer: draw wastes a turn, so 4H>5S".
_DRAW_IN_PROSE = re.compile(
    r" (?:PILE|(?!(?:A|AN|THE|FROM|FIRST|NOW|INSTEAD|BECAUSE|SINCE|AS|SO|TO|AND|THEN|IS BE\w+)\b)"
    rf"[A-Z].{{0,200}}?\b{_CARD}{_ARROW})"
)
_ANOTHER = re.compile(r"(?:[ ,/|&()\[\]]|NO,|(?:OR|AND|WAIT|RATHER|MAYBE|PERHAPS|ACTUALLY)\b)++")
_NEXT_ITEM = re.compile(r".*+\n(?:-|2[.)])? ?")
_CLAUSE_END = re.compile(r" ?(?:[^\w ]|$|BECAUSE\b|SINCE\b)")


def read_move(reply: str | None) -> str | None:
    """The move that a reply answers with, such as "7H>8H" or "draw", whether or not it is legal.

    A reply is a move alone, or gives one after `Move:` or `Answer:`, in `<answer>` or `\\boxed{}`,
    or as JSON's `move`. The last such answer counts, and thinking never does. Otherwise None.
    """
    if reply is None:
        return None
    if not isinstance(reply, str):
        raise TypeError(f"a reply must be text, such as 'Move: 7H>8H', not {brief(reply)}")
    unescaped = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), reply)
    text = _plain(_labelled(_without_thinking(unescaped)))
    if alone := _ALONE.fullmatch(text):
        return _name_of(alone)
    move = None
    for label in _LABEL.finditer(text):
        before = text[max(label.start() - 60, 0) : label.start()]
        if _ASIDE.search(before) or (move and before.endswith("NEXT ")):
            continue
        lead_in = _LEAD_IN.match(text, label.end())
        found = lead_in and _MOVE.match(text, lead_in.end())
        # Within a sentence, as in "the reason for this move:", it is no label without a move.
        if _CLAUSE_START.search(before) or (found and _CLAUSE_END.match(text, found.end())):
            move = _name_of(found) if found and _is_settled(found) else None
    return move


def _without_thinking(reply: str) -> str:
    marked = _CLOSES_THINKING.sub("</think>", _OPENS_THINKING.sub("<think>", reply))
    marked = _FENCED_THINKING.sub("\n", marked)
    said: list[str] = []
    start, thought = 0, None
    for mark in _THINKING_MARK.finditer(marked):
        closes, name = mark[1], mark[2].lower()
        if thought is None and not closes:
            said.append(marked[start : mark.start()])
            thought = name
        elif closes and (thought is None or name[:5] == thought[:5]):
            if thought is None:  # A chat template may open the thinking within the prompt.
                said.clear()
            start, thought = mark.end(), None
    return "\n".join(said if thought else [*said, marked[start:]])


def _labelled(text: str) -> str:
    """With each other form of answer written as `Move: ...;`."""

    def line(answer: str) -> str:
        return f"\nMove: {' '.join(answer.split())};\n"

    def of_object(braces: re.Match[str]) -> str:
        with suppress(ValueError, RecursionError):
            return "".join(map(line, _answers_in(json.loads(braces[0], strict=False)))) or ";"
        return braces[0]

    text = _TAGGED.sub(lambda tag: line(tag[1]), _OBJECT.sub(of_object, text))
    return _BOXED.sub(lambda box: line(box[1]), text)


def _answers_in(fields: dict[str, Any]) -> list[str]:
    """Its own, or those of an object within, such as a tool's arguments. Lists hold candidates."""
    named = {key.strip().lower().replace("_", " "): value for key, value in fields.items()}
    for key in ("final move", "move", "best move", "final answer", "answer"):
        if key in named and not isinstance(named[key], dict):
            return [named[key] if isinstance(named[key], str) else ""]
    return [
        one for value in named.values() if isinstance(value, dict) for one in _answers_in(value)
    ]


def _plain(text: str) -> str:
    text = in_plain_capitals(text)
    for markup, plain in _MARKUP:
        text = markup.sub(plain, text)
    return _CARD_IN_WORDS.sub(lambda card: _RANKS.get(card[1], card[1]) + card[2][0], text).strip()


def _is_settled(move: re.Match[str]) -> bool:
    """Whether it is neither taken back nor the first of a list."""
    text = move.string
    if _SECOND_THOUGHTS.match(text, move.end()):
        return False
    if not move["card"] and _DRAW_IN_PROSE.match(text, move.end()):
        return False
    is_listed = text.endswith(("\n- ", "\n1. ", "\n1) "), 0, move.start())
    gap = (_NEXT_ITEM if is_listed else _ANOTHER).match(text, move.end())
    other = gap and _MOVE.match(text, gap.end())
    return not (
        other and _CLAUSE_END.match(text, other.end()) and _name_of(other) != _name_of(move)
    )


def _name_of(move: re.Match[str]) -> str:
    if not move["card"]:
        return "draw"
    place = CARD_NAMES[parse_card(move["onto"])] if move["onto"] else "F" if move["bank"] else "_"
    return f"{CARD_NAMES[parse_card(move['card'])]}>{place}"
