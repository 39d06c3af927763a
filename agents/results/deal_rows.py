"""The rows of `trigon eval --csv`, and reading them again as a spreadsheet may have saved them."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, repeat, takewhile

import numpy as np

from trigon_agents.baselines.simple import HeuristicAgent
from trigon_agents.games import Game
from trigon_agents.results.evaluations import REFERENCE
from trigon_agents.results.record import Played, Record, Result
from trigon_agents.results.tables import as_text_cell
from trigon_env.checks import brief
from trigon_env.envs.options import STEP_LIMIT
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import GAMES, Rules
from trigon_env.solver.verdicts import VERDICTS

FORMAT_VERSION = 2  # Version 1 ends at `verdict`.
_OUTCOMES = ("won", "banked", "moves", "steps", "illegal", "cut_off")
HEADER = ("deal", "agent", *_OUTCOMES, "verdict", "game", "layouts", "format")

_DEALS_REPLAYED = 2000
_WON = {"0": False, "1": True, "false": False, "true": True}

Row = dict[str, str]


def rows_of(played: Played, game: Game, layouts: str) -> Iterator[Iterable[object]]:
    numbers, verdicts = played.deals.numbers().tolist(), np.take(VERDICTS, played.verdicts).tolist()
    alike = [repeat(value) for value in (game.name, layouts, FORMAT_VERSION)]
    for name, outcomes in played.outcomes.items():
        columns = [getattr(outcomes, column).astype(int).tolist() for column in _OUTCOMES]
        yield from zip(numbers, repeat(as_text_cell(name)), *columns, verdicts, *alike)


def results_in_csv(lines: Iterator[str], source: str, game: Game | None) -> list[Result]:
    """The rows may be in any order. `game` is for a file that does not name its own."""
    tables: dict[tuple[str, str | None, str], dict[int, bool]] = defaultdict(dict)
    reference_games: dict[int, tuple[int, int]] = {}
    for line, row in _rows(lines, source):
        try:
            if "format" in row and _number(row, "format") > FORMAT_VERSION:
                raise ValueError("it is from a newer trigon-env: upgrade to open it")
            agent, deal, won = _agent(row), _number(row, "deal"), _won(row)
            if tables[agent, row.get("game"), row.get("layouts", "")].setdefault(deal, won) != won:
                raise ValueError(f"{agent} both wins and loses deal {deal}")
            if "game" not in row and agent == REFERENCE:
                reference_games[deal] = _number(row, "banked"), _number(row, "moves")
        except ValueError as error:
            raise ValueError(f"{source}, line {line}: {error}") from None
    if not tables:
        raise ValueError(f"{source} has no rows")
    try:
        games = {
            name: Game.of(_rules_by_replay(reference_games, game) if name is None else name)
            for name in {name for _, name, _ in tables}
        }
        records = (
            (agent, Record.of(games[name], min(won), np.array(_in_order(agent, won)), layouts))
            for (agent, name, layouts), won in tables.items()
        )
        return [Result(agent, [record], source=source) for agent, record in records]
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _rows(lines: Iterator[str], source: str) -> Iterator[tuple[int, Row]]:
    """A spreadsheet chooses the delimiter by its locale, and may leave empty rows at the end."""
    header = next(lines, "")
    reader = csv.DictReader(
        chain([header], lines), restval="", delimiter=max(",;\t", key=header.count)
    )
    try:
        names = reader.fieldnames or []
        if not {"deal", "agent", "won"} <= set(names):
            raise ValueError(
                f"{source} is not from trigon eval --csv or --save: it has no columns deal, agent "
                "and won in its first line"
            )
        if twice := [name for name in HEADER if names.count(name) > 1]:
            raise ValueError(f"{source} has two columns named {twice[0]}")
        if ("game" in names) != ("layouts" in names):
            raise ValueError(f"{source} has lost one of its columns game and layouts")
        yield from ((reader.line_num, row) for row in reader if any(row[name] for name in names))
    except csv.Error as error:
        raise ValueError(f"{source}, line {reader.line_num}: {error}") from None


def _agent(row: Row) -> str:
    if not (name := row["agent"]):
        raise ValueError("the agent has no name")
    return name[1:] if name[1:] and as_text_cell(name[1:]) == name else name


def _number(row: Row, column: str) -> int:
    text = row.get(column, "")
    if not re.fullmatch("[0-9]{1,19}", text):
        raise ValueError(f"{column} must be a whole number with all its digits, not {brief(text)}")
    return int(text)


def _won(row: Row) -> bool:
    if (won := _WON.get(row["won"].lower())) is None:
        raise ValueError(f"won must be 0 or 1, not {brief(row['won'])}")
    return won


def _in_order(agent: str, won: dict[int, bool]) -> list[bool]:
    first = min(won)
    try:
        return [won[deal] for deal in range(first, first + len(won))]
    except KeyError as missing:
        raise ValueError(f"{agent} has no row for deal {missing}") from None


def _rules_by_replay(recorded: dict[int, tuple[int, int]], game: Game | None) -> Rules:
    """Version 1 names no rules, but it holds the games of `heuristic`, which never change."""
    if not recorded:
        raise ValueError(f"it names no game, and has no rows of {REFERENCE} to tell the game by")
    deals = range(min(recorded), min(recorded) + min(len(recorded), _DEALS_REPLAYED))

    def fits(rules: Rules) -> bool:
        envs, agent = TrigonVectorEnv(len(deals), rules, mode="decisions"), HeuristicAgent(rules)
        envs.reset(options={"deal": deals})
        games = envs.positions()
        for _ in takewhile(lambda _: not games.over().all(), range(STEP_LIMIT)):
            games.step(agent.act(games.observations(), games.masks()))
        played = zip(games.foundation().tolist(), games.in_play.moves_made.tolist(), strict=True)
        return list(played) == list(map(recorded.get, deals))

    fitting = list(filter(fits, [game.rules] if game else GAMES.values()))
    if len(fitting) == 1:
        return fitting[0]
    if game:
        raise ValueError(f"its games of {REFERENCE} are not those of {game.name} on numbered deals")
    raise ValueError("it names no game, and its rows do not tell which it was: give --game")
