"""The tables of `trigon compare`."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from trigon_agents.games import Game
from trigon_agents.results import summary
from trigon_agents.results.evaluations import REFERENCE
from trigon_agents.results.pairing import best_published
from trigon_agents.results.record import Record, Result
from trigon_agents.results.standings import Standings, groups_by_name
from trigon_agents.results.statistics import wilson
from trigon_agents.results.tables import Column, Row, Table, points_column, rate_column
from trigon_env.rules import GAMES

MAX_AGENTS = 1000  # Seeds included. Every pair of them is tested.

_CELLS_AT_ONCE = 1 << 23


def chosen_reference(everyone: Sequence[Result], name: str | None) -> str:
    """By default `heuristic`, or else the first agent."""
    names = [result.name for result in everyone]
    if name is None:
        return REFERENCE if REFERENCE in names else names[0]
    meant = [each for each in names if each == name] or [
        each for each in names if each.startswith(f"{name},")
    ]
    if len(meant) != 1:
        raise ValueError(f"the reference {name} must be one of the agents: {'; '.join(names)}")
    return meant[0]


def ranking_table(everyone: Sequence[Result], game: Game, reference: str) -> Table:
    records, methods = _seeds(everyone, game)
    standings = _standings(records)
    ranking, wins, rows = standings.ranking(), [each.wins for each in records.values()], []
    tests = standings.pairs(most=len(ranking) - 1)
    for name, test in zip(ranking, [None, *tests], strict=True):
        row = {"rank": summary.rank_of(records[name].wins, wins)} | _row(name, records[name])
        row |= _over(name, reference, standings) if reference in records else {}
        rows.append(row)
        if test:
            row |= {"behind_best": test["difference"], "corrected_p": test["adjusted_p_value"]}
    notes = summary.on_the_best(ranking, tests)
    if reference in methods:  # Last, so that each of the others is set against its mean.
        methods[reference] = methods.pop(reference)
        alone = [result.name for result in everyone if result.name in records]
        methods = {name: [name] for name in alone} | methods
    for group in standings.across_seeds(methods, reference if reference in records else None):
        lead = [each for each in group["differences"] if each["other"] == reference]
        over = {"over_reference": lead[0]} if lead else {}
        if len(group["runs"]) == 1:
            rows[ranking.index(group["name"])] |= over
            continue
        rate = {"value": group["win_rate"], "interval": group["interval"]}
        name = f"{group['name']}, mean of {len(group['runs'])} seeds"
        rows.append({"agent": name, "deals": standings.deals, "win_rate": rate} | over)
        notes.append(summary.on_seeds(group))
    return _agents_table(_title(records), reference, rows, notes)


def pairs_table(everyone: Sequence[Result], game: Game) -> Table:
    records = _seeds(everyone, game)[0]
    if len(records) < 2:
        raise ValueError(f"a pair needs two agents, and there is only {everyone[0].name}")
    return summary.pairs_table(_standings(records).pairs())._replace(title=_title(records))


def as_one(tables: Mapping[Game, Table]) -> Table:
    """For CSV, with the game in a column if there are several."""
    first = next(iter(tables.values()))
    if len(tables) == 1:
        return first
    rows = [{"game": game.name} | row for game, table in tables.items() for row in table.rows]
    return Table("", {"game": Column(None, is_text=True), **first.columns}, rows)


def published_table(results: Sequence[Result], reference: str) -> Table:
    """Each agent on all its deals, and beside the reference where that has them too."""
    rows, order = [], [*GAMES]
    games = dict.fromkeys(result.records[0].game for result in results)
    for game in sorted(games, key=lambda game: [*order, game.name].index(game.name)):
        agents = best_published([each for each in results if each.records[0].game == game])
        other = agents.get(reference)
        for result in sorted(agents.values(), key=lambda each: each.records[0].rate):
            record = result.records[0]
            rows.append({"game": game.name} | _row(result.name, record))
            if other and other.records[0].deals.stop >= record.deals.stop:
                pair = {other.name: other.records[0].on(record.deals), result.name: record}
                rows[-1] |= _over(result.name, other.name, _standings(pair))
    return _agents_table("Published results, on test deals from 0", reference, rows)


def _seeds(
    everyone: Sequence[Result], game: Game
) -> tuple[dict[str, Record], dict[str, list[str]]]:
    """Each record under a name of its own, and the names of each method that has several."""
    records: dict[str, Record] = {}
    methods: dict[str, list[str]] = {}
    for result in everyone:
        names = [result.name]
        if len(seeds := result.by_game()[game]) > 1:
            methods[result.name] = names = [f"{result.name}/seed-{n}" for n in range(len(seeds))]
        if taken := records.keys() & names:
            raise ValueError(f"two different agents are called {min(taken)}: name one with as=")
        records |= zip(names, seeds, strict=True)
    if len(records) > MAX_AGENTS:
        raise ValueError(f"at most {MAX_AGENTS:,} agents and seeds can be compared")
    # A name that was told apart by its file says nothing of a seed.
    own = [each.name for each in everyone if not each.name.endswith(f"({each.source})")]
    return records, groups_by_name(filter(records.__contains__, own)) | methods


def _standings(records: Mapping[str, Record]) -> Standings:
    standings, deals = Standings(records), len(next(iter(records.values())).deals)
    size = _CELLS_AT_ONCE // len(records) // 8
    bits = {name: np.frombuffer(record.bits or b"", np.uint8) for name, record in records.items()}
    for first in range(0, -(-deals // 8), size):
        count = min(8 * size, deals - 8 * first)
        standings.add({name: np.unpackbits(bits[name][first:], count=count) for name in bits})
    return standings


def _title(records: Mapping[str, Record]) -> str:
    record = next(iter(records.values()))
    first = None if record.layouts else record.deals.start
    return summary.deals_title(record.game.name, len(record.deals), first)


def _row(name: str, record: Record) -> Row:
    rate = {"value": record.rate, "interval": wilson(record.wins, len(record.deals))}
    row = {"agent": name, "wins": record.wins, "deals": len(record.deals), "win_rate": rate}
    return row if record.seconds is None else row | {"cpu_seconds": record.seconds}


def _over(name: str, reference: str, standings: Standings) -> Row:
    if name == reference:
        return {}
    difference = standings.difference(name, reference)
    corrected = standings.adjusted_p_value(name, reference)
    return {"over_reference": difference, "p": difference["p_value"], "reference_p": corrected}


def _agents_table(title: str, reference: str, rows: list[Row], notes: Sequence[str] = ()) -> Table:
    columns = {
        "game": Column("Game", is_text=True),
        "rank": Column("Rank"),
        "agent": Column("Agent", is_text=True),
        "wins": Column("Wins", "{:,}".format),
        "deals": Column("Deals", "{:,}".format),
        "win_rate": rate_column("Win rate (95%)"),
        "over_reference": points_column(f"Points over {reference}", 2),
        "p": Column(None),
        "reference_p": summary.CORRECTED_P,
        "behind_best": points_column("Points behind the best", 2),
        "corrected_p": summary.CORRECTED_P,
        "cpu_seconds": Column(
            "CPU seconds a game",
            partial(np.format_float_positional, precision=2, fractional=False, trim="-"),
        ),
        "reference": Column(None, is_text=True),
    }
    return Table(title, columns, [row | {"reference": reference} for row in rows], notes)
