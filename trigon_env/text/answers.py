"""The move that a reply gives as its answer. In doubt there is none, since a refusal is cheap."""

import re

from trigon_env.checks import brief
from trigon_env.notation import CARD_NAMES, parse_card
from trigon_env.text.markup import RANK, plain_reply

_CARD = rf"(?:{RANK}) ?[CDHS]"
_ARROW = r" ?(?:[-=]*+>++|-|\b(?:TO|ON|ONTO|INTO)\b) ?(?:(?:THE|ITS|AN?) (?![CDHS]\b))?"
_MOVE = re.compile(
    rf"(?:DRAW|(?P<card>{_CARD}){_ARROW}"
    rf"(?:(?P<onto>{_CARD})|(?P<bank>F|FOUNDATIONS?)|SPACE|EMPTY(?: COLUMN| SPACE)?))\b"
)

_LABEL = re.compile(r"\b(?:MOVE|ANSWER) ?:")
_CLAUSE_START = re.compile(
    r"(?:^|[^\w ]) ?(?:(?:SO|AND|BUT|THUS|THEREFORE|ACTUALLY|MY|THE|FINAL|BEST|CORRECT|CHOSEN) )*$"
)
# A label for a move that is not the answer: "Alternative move: draw".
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
    text = plain_reply(reply)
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
        names_move = found and (found["card"] or _CLAUSE_END.match(text, found.end()))
        if names_move or _CLAUSE_START.search(before):
            move = _name_of(found) if found and _is_settled(found) else None
    return move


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
