"""`trigon study`, at tiny sizes."""

from itertools import islice

import numpy as np
import pytest

from tests.train.commands import error_of, output_of
from trigon_agents import evaluate
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.workers import Workers
from trigon_env import GAMES
from trigon_env.solver.verdicts import UNKNOWN, WON, numbered_decks, solve_decks
from trigon_train.studies.bound import endgames, lineup_wins
from trigon_train.studies.rules import NAMES, measure_literature


def rows_of(table):
    lines = [line for line in table.splitlines() if line.startswith("| ")]
    return {
        cells[0]: cells[1:] for line in lines if (cells := [*map(str.strip, line[1:].split("|"))])
    }


@pytest.mark.ci_only
def test_the_rules_study_has_a_row_for_each_game_and_change(tmp_path):
    chart = tmp_path / "rules.png"
    options = ("--deals", 16, "--budget", 300, "--chart", chart, "--workers", 1)
    rows = rows_of(output_of("study", "rules", *options))
    assert list(rows)[1:] == list(NAMES)
    assert rows["klondike,build=suit"][:5] == rows["trigon"][:5]
    base, changed = (float(rows[name][4].partition("%")[0]) for name in ("klondike", "trigon"))
    assert float(rows["klondike,build=suit"][6].split()[0]) == pytest.approx(
        changed - base, abs=0.2
    )
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_the_literature_study_infers_no_verdict_that_solving_refutes():
    verdicts = measure_literature(Deals(0, 200), 2_000, Workers(1), Journal())
    inferred = 0
    for variant, found in verdicts.items():
        alone, deeper = (
            solve_decks(variant.rules, numbered_decks(0, 200), budget)[0]
            for budget in (2_000, 20_000)
        )
        assert np.array_equal(found[alone != UNKNOWN], alone[alone != UNKNOWN])
        assert np.all((found == deeper) | (found == UNKNOWN) | (deeper == UNKNOWN))
        inferred += np.sum(found != alone)
    assert inferred
    rows = rows_of(output_of("study", "literature", "--deals", 200, "--budget", 2_000))
    assert rows["klondike_draw3,returns=true"][0] == str(np.sum(verdicts[3, True] == WON))
    assert rows["klondike_draw3,returns=true"][4] == "81.945%"


@pytest.mark.ci_only
def test_the_bounds_are_in_order():
    options = ("--deals", 2000, "--agent", "heuristic", "--endgames", 2, "--workers", 1)
    rows = rows_of(output_of("study", "bound", *options, "--lineup", 16, "--lineup", 8))
    wins = [int(cells[0]) for name, cells in rows.items() if name.startswith(("upper", "lower"))]
    evaluation = evaluate("heuristic", deals=2000, workers=1)
    assert (wins[0], wins[3]) == (evaluation["solver"]["won"], evaluation["agents"][0]["wins"])
    assert wins[0] > wins[1] > wins[3]
    assert "best blind play, exact" in rows


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rules", "--chart", "none/rules.png"], "none/rules.png: No such file"),
        (["bound", "--agent", "nobody"], "unknown agent 'nobody'"),
        (["bound", *["--lineup", 2] * 4], "at most 3 choices"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    assert cause in error_of("study", *arguments)


@pytest.mark.parametrize("sizes", [(), (1,), (1, 1, 1)])
def test_with_no_blind_choice_or_no_decoy_the_line_up_player_is_the_solver(sizes):
    decks = numbered_decks(0, 20_000)
    winnable = solve_decks(GAMES["trigon"], decks)[0] == WON
    assert np.array_equal(lineup_wins(decks, np.arange(len(decks)), sizes), winnable)


@pytest.mark.ci_only
def test_the_line_up_player_is_not_below_exact_blind_play_and_comes_close():
    for decks, exact in islice(endgames(), 2):
        seeds = np.random.default_rng(0).integers(2**63, size=len(decks))
        seeing, loose, tight = (lineup_wins(decks, seeds, sizes) for sizes in ((), (4,), (64, 8)))
        assert not (exact & ~seeing).any()
        for won in (loose, tight):
            assert won.sum() >= exact.sum() - 3 * np.sum(won != exact) ** 0.5
        assert tight.sum() - exact.sum() < (seeing.sum() - exact.sum()) / 2
