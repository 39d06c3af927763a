"""What each command makes of a deal file, which may also give rules, moves and positions."""

from collections.abc import Iterator
from typing import NamedTuple

import click
import numpy as np

from trigon_agents.results.deals import Deals
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.files.text_files import source_name
from trigon_env.formats.boards import WrittenBoard
from trigon_env.formats.deal_files import Entry, read_entries, stacked
from trigon_env.formats.records import GameRecord
from trigon_env.rules import Rules, get_rules
from trigon_env.solver.verdicts import opening_positions
from trigon_env.solving import position_after
from trigon_train.play.whole_games import is_finished

_ANY_DECK = np.arange(CARDS, dtype=np.int8)  # Holds the place of a position whose deal is unknown.


def decks_and_rules(file: str, asked: Rules | None, usual: Rules) -> tuple[Array, Rules]:
    """For `eval`: every deal of a file, to be played from its first move under one set of rules."""
    first_named_at: dict[Rules, str] = {}
    begun = 0

    def noted() -> Iterator[Array]:
        nonlocal begun
        for entry in read_entries(file):
            if (rules := entry.rules()) is not None:
                first_named_at.setdefault(rules, entry.place)
            begun += bool(entry.fields.get("moves"))
            yield entry.fresh_deck()

    decks = stacked(noted())
    if asked is None and len(first_named_at) > 1:
        one, other, *_ = (f"{rules.name} ({place})" for rules, place in first_named_at.items())
        raise ValueError(f"the file holds games of {one} and of {other}: choose one with --game")
    rules = asked or next(iter(first_named_at), usual)
    if others := [named for named in first_named_at if named != rules]:
        _note_other_rules(first_named_at[others[0]], others[0], rules)
    if begun:
        which = "a game" if begun == 1 else f"{begun:,} games"
        _note(f"{source_name(file)} holds the moves of {which}", "each deal is played")
    return decks, rules


def chosen_game(file: str, number: int, asked: Rules | None, usual: Rules) -> GameRecord:
    """For `play` and `replay`: one game of a file. One under way goes on from where it is."""
    entry = chosen_entry(file, number)
    named = entry.rules()
    rules, record = asked or named or usual, entry.record()
    if named is not None and named != rules:
        _note_other_rules(entry.place, named, rules)
    elif record is not None and record.moves and is_finished(record):
        _note(f"{entry.place} is a finished game", "its deal is played")
    elif record is not None:
        if record.moves:
            click.echo(f"Note: {entry.place} goes on after move {len(record.moves):,}.", err=True)
        return record
    elif entry.fields.get("moves"):
        _note(f"{entry.place} holds moves, but is no game record", "its deal is played")
    return entry.game(rules)


def chosen_entry(file: str, number: int) -> Entry:
    """The whole file is checked, whichever entry is wanted."""
    found, count = None, 0
    for count, entry in enumerate(read_entries(file), 1):
        if count == number:
            found = entry
    if found is None:
        raise ValueError(f"there is no layout {number:,}: {source_name(file)} holds {count:,}")
    return found


class Games(NamedTuple):
    rules: Rules
    deals: Deals
    positions: Array | None = None  # Only if some game is under way.
    moves_made: list[int] | None = None


def games_in(file: str, game: str | None) -> Games:
    """For `solve`. A record keeps its rules; `game` overrides those of a bare deal or board."""
    asked = None if game is None else get_rules(game)
    places: dict[Rules, str] = {}  # Where the file first names each mix.
    under_way: dict[int, GameRecord | WrittenBoard] = {}
    unread_moves: list[str] = []

    def noted() -> Iterator[Array]:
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
            elif record.moves or record.board:
                under_way[row] = record
            if entry.board is not None:
                under_way[row] = entry.board
            yield _ANY_DECK if entry.deck is None else entry.deck

    decks = stacked(noted())
    rules = _one_mix(places, asked)
    for place in unread_moves:
        click.echo(f"Note: {place} is no game record, so its moves are not made.", err=True)
    if not under_way:
        return Games(rules, Deals.of_decks(decks))
    positions, moves_made = opening_positions(rules, decks), [0] * len(decks)
    for row, start in under_way.items():
        if isinstance(start, GameRecord):
            positions[row], moves_made[row] = position_after(start)[0], len(start.moves)
        else:
            positions[row] = start.position(rules)[0]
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


def _note_other_rules(place: str, named: Rules, rules: Rules) -> None:
    _note(f"{place} is a game of {named.name}", f"as --game asks, it is played as {rules.name}")


def _note(fact: str, outcome: str) -> None:
    click.echo(f"Note: {fact}; {outcome} from the first move.", err=True)
