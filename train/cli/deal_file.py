"""What `eval`, `play` and `replay` make of a deal file that also gives rules or moves."""

import dataclasses
from collections.abc import Iterator

import click

from trigon_env.engine.state import Array
from trigon_env.files.text_files import source_name
from trigon_env.formats.deal_files import Entry, decks_of, read_entries
from trigon_env.formats.layouts import layout_of
from trigon_env.formats.records import GameRecord
from trigon_env.rules import Rules
from trigon_train.play.whole_games import is_finished


def decks_and_rules(file: str, asked: Rules | None, usual: Rules) -> tuple[Array, Rules]:
    """Every deal of a file, to be played from its first move under one set of rules."""
    first_named_at: dict[Rules, str] = {}
    begun = 0

    def noted() -> Iterator[Entry]:
        nonlocal begun
        for entry in read_entries(file):
            if (rules := entry.rules()) is not None:
                first_named_at.setdefault(rules, entry.place)
            begun += bool(entry.fields.get("moves"))
            yield entry

    decks = decks_of(noted())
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
    """One game of a file. A record of a game under way goes on from its last position."""
    entry = _entry(file, number)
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
    if record is None:
        return GameRecord(rules, layout_of(entry.deck))
    return dataclasses.replace(record, rules=rules, moves=())


def _entry(file: str, number: int) -> Entry:
    """The whole file is checked, whichever entry is wanted."""
    found, count = None, 0
    for count, entry in enumerate(read_entries(file), 1):
        if count == number:
            found = entry
    if found is None:
        raise ValueError(f"there is no layout {number:,}: {source_name(file)} holds {count:,}")
    return found


def _note_other_rules(place: str, named: Rules, rules: Rules) -> None:
    _note(f"{place} is a game of {named.name}", f"as --game asks, it is played as {rules.name}")


def _note(fact: str, outcome: str) -> None:
    click.echo(f"Note: {fact}; {outcome} from the first move.", err=True)
