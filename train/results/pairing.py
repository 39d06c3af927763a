"""Gathering saved results, and holding them to the same rules and deals."""

import dataclasses
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from trigon_env.files.text_files import STANDARD_INPUT, open_text, source_name
from trigon_env.rules import GAMES, Rules
from trigon_train.results.deal_rows import wins_in_csv
from trigon_train.results.wins import Wins, published, wins_in_json

MAX_BYTES = 1 << 30

_LONGEST_LINE = 1 << 16


def paired(
    sources: Sequence[str],
    game: Rules | None = None,
    first: int | None = None,
    count: int | None = None,
    reference: str | None = None,
) -> list[Wins]:
    """The agents of files and the published ones, on the same deals and each with its own name.

    The deals are those of the files, which must agree unless `first` or `count` chooses some.
    """
    shipped = published()
    names = {name for of_game in shipped.values() for name in of_game}
    is_file = {source: source not in names or os.path.isfile(source) for source in sources}  # noqa: PTH113
    own = [wins for source in is_file if is_file[source] for wins in _read(source, game, names)]
    rules = game or (own[0].rules if own else GAMES["trigon"])
    wanted = [source for source in is_file if not is_file[source]]
    if reference in names and reference not in {*wanted, *(wins.agent for wins in own)}:
        wanted.append(reference)
    for name in wanted:
        if name not in shipped.get(rules, {}):
            raise ValueError(f"no results of {name} are published for {rules.name}")
    everyone = [*own, *(shipped[rules][name] for name in wanted)]
    _require_alike(everyone, rules, game is not None)
    if first is None and count is None:
        _require_same_deals(own)
    start = max(wins.first for wins in own or everyone) if first is None else first
    stop = start + count if count else min(wins.deals.stop for wins in own or everyone)
    return _told_apart([wins.on(range(start, max(stop, start + 1))) for wins in everyone])


def _read(source: str, game: Rules | None, published_names: set[str]) -> list[Wins]:
    if source != STANDARD_INPUT and not os.path.exists(source):  # noqa: PTH110 (never raises)
        listed = ", ".join(sorted(published_names)) or "none"
        raise ValueError(f"{source} is neither a file nor a published agent ({listed})")
    name = source_name(source)
    with open_text(source, MAX_BYTES) as text:  # A wrong file is known by its start.
        lines = iter(partial(text.readline, _LONGEST_LINE), "")
        start = next(filter(str.strip, lines), "")
        if not start.lstrip().startswith("{"):
            return wins_in_csv(chain([start], lines), name, game)
        start += text.read(_LONGEST_LINE)
        if not re.search('"(format|agents)"', start):
            raise ValueError(f"{name} is not from trigon eval --save: it has no format number")
        return wins_in_json(start + text.read(MAX_BYTES), name)


def _require_alike(everyone: list[Wins], rules: Rules, rules_given: bool) -> None:
    model = everyone[0]
    for wins in everyone:
        if wins.rules != rules:
            against = "--game is" if rules_given else f"{model.source} is of"
            raise ValueError(
                f"the rules differ: {against} {rules.name}, and {wins.source} is of "
                f"{wins.rules.name}"
            )
        if wins.layouts != model.layouts:
            raise ValueError(
                f"the deals differ: {model.source} and {wins.source} are not of the same deal file"
            )


def _require_same_deals(own: list[Wins]) -> None:
    for wins in own:
        if wins.deals != own[0].deals:
            raise ValueError(
                f"the deals differ: {own[0].source} has {own[0].agent} on {own[0].deals_text}, "
                f"and {wins.source} has {wins.agent} on {wins.deals_text}; --first and --deals "
                "choose some that all have"
            )


def _told_apart(everyone: list[Wins]) -> list[Wins]:
    """A name with the same wins wherever it stands is one agent, as the reference usually is."""
    by_name = defaultdict(list)
    for wins in everyone:
        by_name[wins.agent].append(wins)
    results = []
    for name, (one, *others) in by_name.items():
        if all(np.array_equal(one.won, other.won) for other in others):
            timed = next((each for each in (one, *others) if each.seconds is not None), one)
            results.append(timed)
        else:
            results += [
                dataclasses.replace(each, agent=f"{name} ({each.source})")
                for each in (one, *others)
            ]
    return results
