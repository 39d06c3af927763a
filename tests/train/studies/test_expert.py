"""The studies of `expert`."""

import numpy as np

from tests.train.commands import error_of, output_of
from trigon_agents import evaluate
from trigon_agents.expert.agent import VEGAS
from trigon_train.studies.expert import calibration_table


def cells(table):
    rows = [line for line in table.splitlines()[2:] if line.startswith("|")]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


def test_a_banked_card_pays_five_dollars_of_a_stake_of_52():
    game, agent, _, dollars = cells(output_of("study", "vegas", "--deals", 20, "--workers", 1))[-1]
    assert (game, agent) == (VEGAS[1].name, "heuristic")
    result = evaluate([agent], "klondike_draw3,passes=3,returns=true", deals=20, solver_budget=0)
    assert dollars.startswith(f"{5 * result['agents'][0]['mean_banked'] - 52:+.2f} (")


def test_the_chart_of_times_is_drawn_from_the_published_results(tmp_path):
    chart = tmp_path / "times.png"
    assert "no published results" in error_of(
        "study", "times", "--game", "klondike,draw=2", "--chart", chart
    )
    assert not chart.exists()
    output_of("study", "times", "--chart", chart)
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_estimates_are_grouped_beside_their_results():
    table = calibration_table(np.array([0, 0.04, 0.6, 1]), np.array([0, 0, 1, 1]))
    rows = [[cell.strip() for cell in line.split("|")[1:4]] for line in table.splitlines()[2:]]
    assert rows == [
        ["0% to 10%", "2", "2%"],
        ["50% to 70%", "1", "60%"],
        ["90% to 100%", "1", "100%"],
        ["all", "4", "41%"],
    ]
