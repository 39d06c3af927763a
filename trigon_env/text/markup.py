"""A reply as plain capitals: no thinking, no markup, and one form for every answer."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from trigon_env.notation import in_plain_capitals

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
RANK = r"1[0-3]?|[2-9ATJQK]"
_CARD_IN_WORDS = re.compile(
    rf"\b({'|'.join(_RANKS)}|{RANK}) (?:OF )?(CLUB|DIAMOND|HEART|SPADE)S?\b"
)


def plain_reply(reply: str) -> str:
    unescaped = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), reply)
    return _without_markup(_labelled(_without_thinking(unescaped)))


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


def _without_markup(text: str) -> str:
    text = in_plain_capitals(text)
    for markup, plain in _MARKUP:
        text = markup.sub(plain, text)
    return _CARD_IN_WORDS.sub(lambda card: _RANKS.get(card[1], card[1]) + card[2][0], text).strip()
