"""`trigon study`, at tiny sizes."""

from itertools import permutations, product

import numpy as np
import pytest

from tests.train.commands import error_of, output_of
from trigon_agents import evaluate, playouts
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.deals import Deals
from trigon_agents.results.scale import key_of, scale_of, unpacked
from trigon_env import TASKS
from trigon_env.solver.verdicts import UNKNOWN, WON, numbered_decks, solve_decks
from trigon_train.studies.bound import FACE_DOWN, Regrets, _best_play, _dealt, _in_orders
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
def test_the_shipped_scales_are_those_of_the_tasks(tmp_path):
    output_of("study", "tasks", "--deals", 40, "--workers", 1, "--save", tmp_path / "scales.npz")
    with np.load(tmp_path / "scales.npz") as again:
        for task, split in product(TASKS, ("test", "validation")):
            ours, shipped = unpacked(bytes(again[key_of(task, split)])), scale_of(task, split, 40)
            assert ours.winnable.tolist() == shipped.winnable.tolist()
            assert ours.random.mean() == pytest.approx(shipped.random.mean(), abs=0.08)


@pytest.mark.ci_only
def test_the_bounds_stand_beside_the_heuristic():
    options = ("--deals", 20, "--reshuffles", 64, "--endgames", 2, "--workers", 1)
    rows = rows_of(output_of("study", "bound", *options, "--agent", "greedy"))
    lead = evaluate("greedy", deals=8000, solver_budget=0)["agents"][0]["difference"]["value"]
    assert rows["lower bound: greedy"][2].startswith(f"{100 * lead:+.3f}")
    # So few reshuffles leave noise, which only loosens the bound.
    assert 13 < float(rows["upper bound"][1].removesuffix("%")) < 20
    assert rows["best blind play, exact"][0] == "82.74%"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rules", "--chart", "none/rules.png"], "none/rules.png: No such file"),
        (["bound", "--agent", "nobody"], "unknown agent 'nobody'"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    assert cause in error_of("study", *arguments)


@pytest.mark.ci_only
def test_a_players_regrets_cover_its_gap_to_exact_blind_play():
    games = _dealt(Deals(61_830, 1))
    games = _in_orders(games, np.array(list(permutations(range(FACE_DOWN)))))
    exact = _best_play(games, np.zeros(len(games), np.int64)).mean()
    assert (playouts(games, "greedy").mean(), exact, games.solve().mean()) == (0.75, 0.875, 1)
    weak, best = (
        Regrets(4096, np.random.default_rng(0), player).of(games[::4000])
        for player in ("greedy", "heuristic")
    )
    # Another first King gains 0.125 in every order. In a few, a later choice gains a sure win.
    assert np.median(weak) == pytest.approx(0.125, abs=0.015)
    assert weak.min() > 0.1 and weak.max() == 1
    assert 0 <= best.mean() < 0.015
