"""`trigon solve`."""

import json
from itertools import repeat
from pathlib import Path
from typing import Any

import click
import numpy as np

from trigon_agents.evaluation.census import solved_pieces
from trigon_agents.evaluation.results import FORMAT_VERSION, ceiling
from trigon_agents.evaluation.summary import with_interval
from trigon_agents.parallel.workers import Workers
from trigon_env.layouts import layout_of
from trigon_env.rules import get_rules
from trigon_env.solver.verdicts import DEFAULT_BUDGET, VERDICTS, solve
from trigon_train.cli import options
from trigon_train.cli.csv_file import csv_rows

_MOST_VERDICTS_SHOWN = 50


@click.command("solve")
@click.argument("file", required=False)
@options.game
@click.option("--deals", type=options.COUNT, help="How many numbered deals.")
@options.first
@options.pysol
@click.option(
    "--budget",
    type=options.COUNT,
    default=DEFAULT_BUDGET,
    show_default=True,
    help="Positions a deal.",
)
@options.csv
@options.as_json
@options.workers
@options.cluster
def command(
    file: str | None,
    game: str | None,
    deals: int | None,
    first: int | None,
    pysol: int | None,
    budget: int,
    csv: Path | None,
    as_json: bool,
    workers: int | None,
    cluster: str | None,
) -> None:
    """Say which deals a player who sees every card can win.

    Give --deals, --pysol, or a FILE of layouts. A single deal is shown with its winning moves.
    """
    rules = get_rules("trigon" if game is None else game)
    chosen = options.chosen_deals(deals, first, file, None, pysol)
    counts, banked, none_banked = np.zeros(3, np.int64), 0, 0
    listed: list[str] = []
    with csv_rows(csv, ("deal", "verdict", "most_banked")) as write:
        for piece, verdicts, most in solved_pieces(
            rules, chosen, budget, Workers(workers, cluster)
        ):
            counts += np.bincount(verdicts, minlength=3)
            banked += int(most.sum())
            none_banked += int((most == 0).sum())
            if chosen.given is not None:
                listed += np.take(VERDICTS, verdicts).tolist()
            if write:
                exact = most.tolist() if rules.trigon_like else repeat("")
                names = np.take(VERDICTS, verdicts).tolist()
                write(zip(piece.numbers().tolist(), names, exact, strict=False))

    census: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "game": rules.name,
        "deals": chosen.count,
        "first": chosen.first if chosen.given is None else None,
        **ceiling(counts, banked, rules, budget),
        "none_banked": none_banked if rules.trigon_like else None,
    }
    if listed:
        census["verdicts"] = listed
    if chosen.count == 1 and census["won"]:
        census["moves"] = solve(layout_of(chosen.decks()[0]), rules, budget=budget).moves
    click.echo(json.dumps(census) if as_json else _as_text(census))


def _as_text(census: dict[str, Any]) -> str:
    verdicts = census.get("verdicts", [])
    lines = [f"layout {place}: {verdict}" for place, verdict in enumerate(verdicts, 1)]
    if len(lines) > _MOST_VERDICTS_SHOWN:
        lines[_MOST_VERDICTS_SHOWN:] = ["... (--csv or --json gives every verdict)"]
    deals = census["deals"]
    lines.append(
        f"{census['game']}, {deals:,} deal{'s' * (deals != 1)}: {census['won']:,} won, "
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
