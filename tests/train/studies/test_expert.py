"""The studies of `expert`."""

import numpy as np

from tests.train.commands import error_of, output_of
from trigon_agents import evaluate
from trigon_agents.results.record import Outcomes
from trigon_train.studies.expert import (
    VEGAS,
    Match,
    calibration_table,
    mixes_table,
    sample_of_mixes,
)


def cells(table):
    rows = [line for line in table.splitlines()[2:] if line.startswith("|")]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


def winning(first, last):
    won = (first <= np.arange(100)) & (np.arange(100) < last)
    return Outcomes.blank(100)._replace(won=won)


def test_the_sample_is_seeded_and_has_every_value_of_every_rule():
    sample = sample_of_mixes(60, 0)
    assert sample == sample_of_mixes(60, 0) != sample_of_mixes(60, 1)
    assert len(set(sample)) == 60
    counts = [len({vars(rules)[rule] for rules in sample}) for rule in vars(sample[0])]
    assert counts == [4, 2, 5, 6, 3, 2, 2]


def test_a_lead_counts_only_if_it_outlasts_the_correction():
    matches = [
        Match(winning(0, 50), winning(0, 20)),
        Match(winning(0, 20), winning(0, 40)),
        Match(winning(0, 20), winning(0, 26)),  # By itself, p is 1/32.
        Match(winning(0, 20), winning(5, 25)),
    ]
    table = mixes_table(dict(zip(sample_of_mixes(4, 0), matches, strict=True)))
    assert [row[-1] for row in cells(table)] == ["<0.001", "<0.001", "0.062", "1.000"]
    assert table.endswith("ahead on 1 of 4 mixes, and behind on 1.")


def test_the_study_plays_the_sample():
    table = output_of("study", "mixes", "--mixes", 3, "--deals", 2, "--workers", 1)
    assert [row[0] for row in cells(table)] == [rules.name for rules in sample_of_mixes(3, 0)]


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
