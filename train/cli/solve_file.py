"""What a file gives `trigon solve`: deals, and perhaps their rules and moves already made."""

from collections.abc import Iterator
from typing import NamedTuple

import click

from trigon_agents.evaluation.deals import Deals
from trigon_env.engine.state import Array
from trigon_env.formats.deal_files import Entry, decks_of, read_entries
from trigon_env.formats.records import GameRecord
from trigon_env.rules import Rules, get_rules
from trigon_env.solver.verdicts import opening_positions
from trigon_env.solving import position_after


class Games(NamedTuple):
    rules: Rules
    deals: Deals
    positions: Array | None = None  # Only if some game is under way.
    moves_made: list[int] | None = None


def games_in(file: str, game: str | None) -> Games:
    """A record keeps its rules. A bare deal suits every game, so `game` overrides any it names."""
    asked = None if game is None else get_rules(game)
    places: dict[Rules, str] = {}  # Where the file first names each mix.
    under_way: dict[int, GameRecord] = {}
    unread_moves: list[str] = []

    def noted_entries() -> Iterator[Entry]:
        for row, entry in enumerate(read_entries(file)):
            record = entry.record()
            named = entry.rules() if record is None else record.rules
            if named is not None:
                places.setdefault(named, entry.place)
            if record is None:
                if entry.fields.get("moves") and not unread_moves:
                    unread_moves.append(entry.place)
            elif asked not in (None, record.rules):
                raise ValueError(
                    f"{entry.place}: the record is a game of {record.rules.name}: leave out --game"
                )
            elif record.moves:
                under_way[row] = record
            yield entry

    decks = decks_of(noted_entries())
    rules = _one_mix(places, asked)
    for place in unread_moves:
        click.echo(f"Note: {place} is no game record, so its moves are not made.", err=True)
    if not under_way:
        return Games(rules, Deals.of_decks(decks))
    positions, moves_made = opening_positions(rules, decks), [0] * len(decks)
    for row, record in under_way.items():
        positions[row], moves_made[row] = position_after(record)[0], len(record.moves)
    return Games(rules, Deals.of_decks(decks), positions, moves_made)


def _one_mix(places: dict[Rules, str], asked: Rules | None) -> Rules:
    named = [f"{place} names {rules.name}" for rules, place in places.items() if rules != asked]
    if asked is not None:
        if named:
            click.echo(f"Note: {named[0]}, but --game is {asked.name}.", err=True)
        return asked
    if len(named) > 1:
        raise ValueError(
            f"{named[0]}, and {named[1]}: give each game its own file, or --game for bare deals"
        )
    return next(iter(places), Rules())
