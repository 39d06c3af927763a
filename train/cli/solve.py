"""`trigon solve`."""

import json
from itertools import repeat
from pathlib import Path
from typing import Any

import click
import numpy as np

from trigon_agents.evaluation.census import solved_pieces
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.evaluations import ceiling
from trigon_agents.results.tables import WriteRows, csv_rows, with_interval
from trigon_env.checks import counted
from trigon_env.engine.state import Array
from trigon_env.solver.verdicts import VERDICTS, opening_positions
from trigon_env.solving import solve_position
from trigon_train.cli import options
from trigon_train.cli.deal_file import Games, games_in

FORMAT_VERSION = 1

_MOST_VERDICTS_SHOWN = 50


@click.command("solve")
@click.argument("file", required=False)
@options.game
@click.option("--deals", type=options.COUNT, help="How many numbered deals.")
@options.first
@options.pysol
@options.budget
@options.csv
@options.as_json
@options.fresh
@options.workers
@options.cluster
def command(
    file: str | None,
    game: str | None,
    deals: int | None,
    first: int | None,
    pysol: int | str | None,
    budget: int,
    csv: Path | None,
    as_json: bool,
    fresh: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Say which deals a player who sees every card can win.

    Give --deals, --pysol, or a FILE of layouts, boards or game records. A record is solved under
    its own rules, from the position after its moves. A single deal is shown with its winning moves.
    """
    if file is not None and (deals, first, pysol) == (None, None, None):
        games = games_in(file, game)
    else:
        chosen = options.chosen_game_and_deals(game, "trigon", deals, first, file, None, pysol)
        games = Games(*chosen)
    with (
        Journal.of("solve", games.rules, games.deals, budget, fresh=fresh) as journal,
        csv_rows(csv, ("deal", "verdict", "most_banked")) as write,
    ):
        census = _census(games, budget, Workers(workers, cluster), journal, write)
        if games.deals.count == 1 and census["won"]:
            census["moves"] = solve_position(games.rules, _positions(games), budget).moves
    click.echo(json.dumps(census) if as_json else _as_text(census))


def _census(
    games: Games, budget: int, workers: Workers, journal: Journal, write: WriteRows | None
) -> dict[str, Any]:
    rules, deals, positions, moves_made = games
    banked_is_exact = rules.trigon_like and positions is None
    counts, banked, none_banked = np.zeros(len(VERDICTS), np.int64), 0, 0
    listed: list[str] = []
    for piece, verdicts, most in solved_pieces(rules, deals, budget, workers, journal, positions):
        counts += np.bincount(verdicts, minlength=len(VERDICTS))
        banked += int(most.sum())
        none_banked += int((most == 0).sum())
        if deals.given is not None:
            listed += np.take(VERDICTS, verdicts).tolist()
        if write:
            exact = most.tolist() if banked_is_exact else repeat("")
            names = np.take(VERDICTS, verdicts).tolist()
            write(zip(piece.numbers().tolist(), names, exact, strict=False))

    census: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "game": rules.name,
        "deals": deals.count,
        "first": deals.first if deals.given is None else None,
        **ceiling(counts, banked if rules.trigon_like else None, budget),
        "none_banked": none_banked,
    }
    if not banked_is_exact:
        census["mean_banked"] = census["none_banked"] = None
    if listed:
        census["verdicts"] = listed
    if moves_made:
        census["moves_made"] = moves_made
    return census


def _positions(games: Games) -> Array:
    if games.positions is None:
        return opening_positions(games.rules, games.deals.decks())
    return games.positions


def _as_text(census: dict[str, Any]) -> str:
    lines = [
        f"layout {place}{f', after move {made:,}' if made else ''}: {verdict}"
        for place, (verdict, made) in enumerate(
            zip(census.get("verdicts", []), census.get("moves_made", repeat(0)), strict=False), 1
        )
    ]
    if len(lines) > _MOST_VERDICTS_SHOWN:
        lines[_MOST_VERDICTS_SHOWN:] = ["... (--csv or --json gives every verdict)"]
    deals = census["deals"]
    lines.append(
        f"{census['game']}, {counted(deals, 'deal')}: {census['won']:,} won, "
        f"{census['lost']:,} lost, {census['unknown']:,} unknown"
    )
    if deals > 1:
        lines.append(f"Winnable: {with_interval(census['win_rate'], census['interval'])}")
    if census["mean_banked"] is not None:
        lines.append(
            f"Most cards that can be banked: mean {census['mean_banked']:.2f}; "
            f"none in {census['none_banked']:,} ({census['none_banked'] / deals:.2%})"
        )
    if census.get("moves"):
        lines.append("Moves: " + " ".join(census["moves"]))
    return "\n".join(lines)
