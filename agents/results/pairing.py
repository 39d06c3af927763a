"""Gathering saved and published results, and holding them to the same rules and deals."""

import os
from collections.abc import Sequence
from dataclasses import replace

from trigon_agents.games import Game
from trigon_agents.names import split_name
from trigon_agents.results.files import joined, published_on_games, published_on_tasks, read_named
from trigon_agents.results.record import Result
from trigon_env.files.text_files import STANDARD_INPUT


def paired(
    sources: Sequence[str],
    game: Game | None = None,
    first: int | None = None,
    count: int | None = None,
    reference: str | None = None,
) -> list[Result]:
    """The agents of files and the published ones, on the same games and deals.

    The games are those that all have. The deals are those of the files, which must agree unless
    `first` or `count` chooses some.
    """
    shipped = [*published_on_games(), *published_on_tasks()]
    names = {name for result in shipped for name in (result.name, _source(result.name))}
    wanted = [each for each in dict.fromkeys(sources) if each in names and not os.path.isfile(each)]  # noqa: PTH113
    files = [source for source in sources if source not in wanted]
    for path in map(_source, files):
        if path != STANDARD_INPUT and not os.path.exists(path):  # noqa: PTH110 (never raises)
            listed = ", ".join(sorted(set(map(_source, names)))) or "none"
            raise ValueError(f"{path} is neither a file nor a published agent ({listed})")
    own = joined(read_named(files, game))
    games = _shared_games(own, game)
    own = [_in_games(result, games) for result in own]
    if reference in names and reference not in {*wanted, *(result.name for result in own)}:
        wanted.append(reference)
    everyone = [*own, *(_published_in(games, name, shipped) for name in wanted)]
    _require_same_deals(everyone, own if first is None and count is None else [])
    ranges = [record.deals for result in own or everyone for record in result.records]
    start = max(deals.start for deals in ranges) if first is None else first
    stop = start + count if count else min(deals.stop for deals in ranges)
    return joined([result.on(range(start, max(stop, start + 1))) for result in everyone])


def best_published(results: Sequence[Result]) -> dict[str, Result]:
    """By name without keywords. The agent's defaults count first, then the most deals."""
    ranked = sorted(results, key=lambda each: ("," not in each.name, len(each.records[0].deals)))
    return {_source(result.name): result for result in ranked}


def _source(name: str) -> str:
    return split_name(name)[0]


def _shared_games(own: list[Result], given: Game | None) -> list[Game]:
    """A task and a game of the same rules have the same deals, so they are one."""
    games = [given] if given else list(own[0].by_game()) if own else [Game("trigon")]
    for result in own:
        theirs = {game.mixes() for game in result.by_game()}
        if not (shared := [game for game in games if game.mixes() in theirs]):
            against = "--game is" if given else f"{own[0].source} is of"
            raise ValueError(
                f"the rules differ: {against} {games[0].name}, and {result.source} is of "
                f"{result.records[0].game.name}"
            )
        games = shared
    return games


def _in_games(result: Result, games: list[Game]) -> Result:
    records = [
        replace(record, game=game)
        for game in games
        for record in result.records
        if record.game.mixes() == game.mixes()
    ]
    return replace(result, records=records)


def _published_in(games: list[Game], name: str, shipped: list[Result]) -> Result:
    """A task's row for a task and a game's for a game, if there is one."""
    fitting = [
        result
        for result in shipped
        if name in (result.name, _source(result.name))
        and len(_in_games(result, games).by_game()) == len(games)
    ]
    alike = [each for each in fitting if bool(each.records[0].game.task) == bool(games[0].task)]
    if not fitting:
        raise ValueError(f"no results of {name} are published for {games[0].name}")
    (result,) = best_published(alike or fitting).values()
    return replace(_in_games(result, games), named=False)


def _require_same_deals(everyone: list[Result], exactly: list[Result]) -> None:
    model = everyone[0].records[0]
    for result in everyone:
        result.require_each_deal()
        for record in result.records:
            if record.layouts != model.layouts:
                raise ValueError(
                    f"the deals differ: {everyone[0].source} and {result.source} are not of the "
                    "same deal file"
                )
            if result in exactly and record.deals != model.deals:
                raise ValueError(
                    f"the deals differ: {everyone[0].source} has {everyone[0].name} on "
                    f"{model.deals_text}, and {result.source} has {result.name} on "
                    f"{record.deals_text}; --first and --deals choose some that all have"
                )
