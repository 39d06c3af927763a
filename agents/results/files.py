"""Results from the files that users name, and the published ones. Which of them are one method."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from trigon_agents.games import Game
from trigon_agents.names import LABEL, split_name
from trigon_agents.results.deal_rows import results_in_csv
from trigon_agents.results.evaluations import REFERENCE
from trigon_agents.results.record import TRACKS, Result
from trigon_agents.results.saved_wins import results_in_saved_wins
from trigon_agents.results.scale import PUBLISHED
from trigon_agents.results.scores import UNNAMED, Score, result_of, score_of
from trigon_agents.results.standings import without_seed
from trigon_env.files.text_files import STANDARD_INPUT, open_text, source_name

MAX_BYTES = 1 << 30

_LONGEST_LINE = 1 << 16
_NO_RESULT = "is not from score(save=...), or from --save of trigon score or trigon eval"


def published() -> dict[str, Score]:
    """The published scores by name, as `score` gives them, with their learning curves."""
    scores = map(score_of, published_on_tasks())
    return {each["name"]: each for each in sorted(scores, key=lambda each: each["score"] or 0)}


def published_on_tasks() -> list[Result]:
    return _published("tasks-*.json")


def published_on_games() -> list[Result]:
    return _published("game-*.json")


def _published(pattern: str) -> list[Result]:
    results = chain.from_iterable(map(read_results, sorted(PUBLISHED.glob(pattern))))
    return [replace(result, source="the published table") for result in results]


def read_named(names: Iterable[str], game: Game | None = None) -> list[Result]:
    """Each name is `FILE` or `FILE,as=NAME`. A file counts once, by whatever path it is named."""
    results, seen = [], set()
    for name in names:
        path, keywords = split_name(name)
        if others := keywords.keys() - {LABEL}:
            raise ValueError(f"{path} holds results, so it takes as=NAME, and not {min(others)}")
        if keywords.get(LABEL) == "":
            raise ValueError(f"give {path} a name after as=")
        status = None if path == STANDARD_INPUT else os.stat(path)  # noqa: PTH116 (names it as typed)
        own = read_results(path, game)
        for result in _renamed(own, keywords[LABEL]) if keywords else own:
            file = status and (status.st_dev, status.st_ino)
            if (key := (file, result.name, result.records[0].game)) not in seen:
                seen.add(key)
                results.append(result)
    return results


def read_results(path: str | Path, game: Game | None = None) -> list[Result]:
    """From a score, saved wins or a CSV. `game` is for an old CSV, which does not name its own."""
    source = source_name(path)
    with open_text(path, MAX_BYTES) as text:  # A wrong file is known by its start.
        lines = iter(partial(text.readline, _LONGEST_LINE), "")
        start = next(filter(str.strip, lines), "")
        if not start.lstrip().startswith(("{", "[")):
            return results_in_csv(chain([start], lines), source, game)
        start += text.read(_LONGEST_LINE)
        if not re.search('"(format|agents|deals)"', start):
            raise ValueError(f"{source} {_NO_RESULT}: it has no format number")
        whole = start + text.read(MAX_BYTES)
    try:
        stored = json.loads(whole)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is damaged: {error}") from None
    if not isinstance(stored, dict):
        raise ValueError(f"{source} {_NO_RESULT}")
    if all(isinstance(each, dict) for each in stored.values()):  # Several scores, by their names.
        return [result_of(each, source) for each in stored.values()]
    if "tasks" in stored:
        return [result_of(stored, source)]
    if "reference" in stored or "won" in stored:
        raise ValueError(
            f"{source} holds totals, not the result of each deal: use trigon eval --save or --csv"
        )
    if "agents" not in stored or "format" not in stored:
        raise ValueError(f"{source} {_NO_RESULT}")
    return results_in_saved_wins(stored, source)


def as_json(scores: Sequence[Score]) -> str:
    """One score as it is, and several by their names."""
    by_name = {score["name"]: score for score in scores}
    return json.dumps(scores[0] if len(scores) == 1 else by_name) + "\n"


def joined(results: Sequence[Result]) -> list[Result]:
    """Those that the user gave one name are one method's tasks and seeds; others are told apart.

    An agent with the same wins wherever it stands, as the reference usually has, is shown once.
    """
    methods: dict[str, list[Result]] = defaultdict(list)
    distinct: list[Result] = []
    for result in results:
        if result.named:
            distinct += [] if result.name in methods else [result]
            methods[result.name].append(result)
        elif result.name == UNNAMED or result not in distinct:
            distinct.append(result)
    uses = Counter(result.name for result in distinct)
    return [
        _as_one(methods[each.name])
        if each.named
        else replace(
            each, name=f"{each.name} ({each.source})" if uses[each.name] > 1 else each.name
        )
        for each in distinct
    ]


def _as_one(parts: list[Result]) -> Result:
    steps, uses = [part.steps for part in parts], dict.fromkeys(part.uses for part in parts)
    scales = sorted(
        (item for part in parts for item in part.scales.items()), key=lambda x: len(x[1])
    )
    return replace(
        parts[0],
        records=[record for part in parts for record in part.records],
        track=max((part.track for part in parts), key=TRACKS.index),
        steps=None if None in steps else max(filter(None, steps), default=0),
        uses="; ".join(filter(None, uses)) or None,
        scales=dict(scales),
        source=", ".join(dict.fromkeys(part.source for part in parts)),
    )


def _renamed(results: list[Result], name: str) -> list[Result]:
    """The name is for the file's own agent, or for its seeds, and not for the reference."""
    own = [each for each in results if each.name != REFERENCE] or results
    if len({without_seed(each.name) for each in own}) > 1:
        names = "; ".join(each.name for each in own)
        raise ValueError(f"{own[0].source} holds several agents, so as= cannot name one: {names}")
    method = _as_one([replace(each, name=name, named=True) for each in own])
    return [method, *(each for each in results if each not in own)]
