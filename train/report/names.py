"""Users' names for runs and agents, made fit for a page and short enough for a chart."""

import re
from collections.abc import Iterable, Iterator, Sequence

_LONG = 24
_WORD = re.compile(r".*?[/,_ ]|.+")  # With the sign that ends it.
# Where a line may end, best first: between the parts of a name, then between a part's words.
_BREAKS = (r"(?<=[/,… ])", r"(?<=[_:=-])|(?<=\D\.)", r"(?<=[a-z])(?=[A-Z])")


def printable(text: str) -> str:
    """A file name may hold control codes and undecodable bytes, which HTML and SVG may not."""
    return "".join(
        "\ufffd" if character < " " or "\ud800" <= character <= "\udfff" else character
        for character in text
    )


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Long names lose the words that they all have in the same place, so what differs stays."""
    whole = {name: name for name in names}
    long = {name: _WORD.findall(name) for name in whole if len(name) > _LONG}

    def all_have(word: str, place: int) -> bool:
        return all(words[place:][:1] == [word] for words in long.values())

    def shortened(words: list[str]) -> str:
        kept = (
            "…" if all_have(word, place) or all_have(word, place - len(words)) else word
            for place, word in enumerate(words)
        )
        return re.sub("[,_ ]?…+", "…", "".join(kept))

    short = whole | {name: shortened(words) for name, words in long.items()}
    told_apart = len(set(short.values()) - {"…"}) == len(short)
    return short if told_apart else whole


def wrapped(name: str, width: int) -> str:
    """In lines that end between words. Only a word that is longer than a line is broken."""
    lines = [""]
    for piece in _pieces(name, width, _BREAKS):
        if len(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(lines)


def _pieces(text: str, width: int, breaks: Sequence[str]) -> Iterator[str]:
    if len(text) <= width:
        yield text
    elif breaks:
        for part in re.split(breaks[0], text):
            yield from _pieces(part, width, breaks[1:])
    else:
        yield from (text[start : start + width] for start in range(0, len(text), width))
