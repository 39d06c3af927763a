"""`score`, its statistics, and the published results."""

import json

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import trim_mean

from tests.processes import SAMPLES
from trigon_agents import evaluate, published, score
from trigon_agents.scores.chart import curves_chart
from trigon_agents.scores.results import (
    FROZEN_RATES,
    Run,
    interquartile_mean,
    joined,
    read_scores,
    score_of,
)
from trigon_env import TASKS

TRIGON, VEGAS, MIXES = (f"Patience/{name}-v0" for name in ("Trigon", "Vegas", "Mixes"))


def first_move(observations, masks):
    """Any move before `draw`, which is action 0."""
    return (np.roll(masks, -1, axis=1).argmax(axis=1) + 1) % masks.shape[1]


def wins_in_own_loop(task, deals):
    envs = gym.make_vec(task, deals, split="test")
    observations, info = envs.reset(options={"deal": list(range(deals))})
    won, over = np.zeros((2, deals), bool)
    while not over.all():
        observations, _, ended, _, info = envs.step(first_move(observations, info["action_mask"]))
        won |= ended & ~over & info["is_success"]
        over |= ended
    return int(won.sum())


def test_a_bare_policy_gets_the_score_of_its_wins_in_each_tasks_own_environment():
    result = score(first_move, deals=60, workers=1)
    assert list(result["tasks"]) == list(TASKS)
    for task, each in result["tasks"].items():
        (random, winnable), rate = FROZEN_RATES[task], wins_in_own_loop(task, 60) / 60
        assert each["win_rate"] == rate
        assert each["score"] == pytest.approx((rate - random) / (winnable - random))
        assert each["interval"][0] <= rate < each["interval"][1]
    scores = [each["score"] for each in result["tasks"].values()]
    assert result["score"] == pytest.approx(trim_mean(scores, 0.25))
    assert result["interval"][0] < result["score"] < result["interval"][1]


def test_some_tasks_have_seeds_and_curves_but_no_overall_score(tmp_path):
    curves = {VEGAS: [np.array([[0, 0.0], [500, 0.1]]), [(400, 0.2)]]}
    file, chart = tmp_path / "mine.json", tmp_path / "mine.png"
    policies = {VEGAS: ["heuristic", "greedy"]}
    result = score(policies, 100, "validation", curves=curves, save=file, chart=chart, workers=1)
    game = "klondike_draw3,passes=3,returns=true"
    agents = evaluate(policies[VEGAS], game, deals=100, first=2**40, solver_budget=0, workers=1)
    assert result["tasks"][VEGAS]["wins"] == [agent["wins"] for agent in agents["agents"]]
    assert result["tasks"][VEGAS]["curves"] == [[[0, 0], [500, 0.1]], [[400, 0.2]]]
    assert (result["score"], result["interval"]) == (None, None)
    assert read_scores(file) == [result]
    assert chart.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("policies", "keywords", "cause"),
    [
        ({}, {}, "at least one task"),
        ({"Vegas-v0": "random"}, {}, "did you mean 'Patience/Vegas-v0'"),
        ("random", {"split": "train"}, "choose from test, validation"),
        ("random", {"deals": 0}, "deals must be from 1"),
        ("random", {"curves": {VEGAS: [[0, 0.1], [5, 0.2]]}}, "a list of 1 curve, not of 2"),
        ("random", {"curves": {VEGAS: [[[0, 12.5]]]}}, "win rates from 0 to 1"),
        ("random", {"curves": {VEGAS: [[[5, 0.1], [5, 0.2]]]}}, "must rise"),
    ],
)
def test_a_mistake_gets_its_cause(policies, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        score(policies, **keywords)


def result_with(wins):
    runs = {task: [Run(each, 0, []) for each in wins[task]] for task in wins}
    return score_of("made up", runs, 10_000, "test")


def test_the_score_and_its_interval_are_those_of_rliable():
    """The sample has `get_interval_estimates` with `aggregate_iqm`, from rliable 1.2.0."""
    for case in json.loads((SAMPLES / "rliable.json").read_text()):
        result = result_with(case["wins"])
        low, high = case["interval"]
        assert result["score"] == pytest.approx(case["score"], abs=1e-12)
        assert result["interval"] == pytest.approx([low, high], abs=0.02 * (high - low))


def test_a_task_weighs_the_same_however_many_seeds_it_has():
    scores = np.random.default_rng(0).random((8, 2))
    more_seeds = [np.tile(scores[0], 5), *scores[1:]]
    assert interquartile_mean(more_seeds) == pytest.approx(trim_mean(scores.ravel(), 0.25))


def test_parts_join_to_the_whole():
    wins = {task: [100 * place, 90 * place + 7] for place, task in enumerate(TASKS)}
    parts = [result_with({task: [each]}) for task in reversed(TASKS) for each in wins[task]]
    assert joined(parts) == {"made up": result_with(wins)}
    with pytest.raises(ValueError, match="10,000 test deals and 5 test deals"):
        joined([*parts, parts[0] | {"deals": 5}])


def test_the_chart_has_the_mean_of_the_seeds_that_cover_each_step():
    random, winnable = FROZEN_RATES[VEGAS]
    curves = [[0, random], [20, winnable]], [[0, random], [10, random]]
    result = score_of("mine", {VEGAS: [Run(0, 0, curve) for curve in curves]}, 10, "test")
    axes = curves_chart({"mine": result}).axes[TASKS.index(VEGAS)]
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[0, 0], [10, 0.25], [20, 1]]))


def test_each_published_row_follows_the_protocol_and_from_its_wins():
    rows = published()
    assert set(rows) == {"random", "heuristic", "expert,budget=0", "MaskablePPO", "examples/ppo.py"}
    for name, row in rows.items():
        assert (row["deals"], row["split"], list(row["tasks"])) == (10_000, "test", list(TASKS))
        again = joined([row])[name]
        assert again["score"] == pytest.approx(row["score"])
        for task, each in row["tasks"].items():
            assert (each["random"], each["winnable"]) == FROZEN_RATES[task]
            assert each["score"] == pytest.approx(again["tasks"][task]["score"])
            assert all(curve[-1][0] <= 2_000_000 for curve in each["curves"] if curve)
    assert abs(rows["random"]["score"]) < 0.01


@pytest.mark.ci_only
@pytest.mark.parametrize(("name", "task"), [("random", TRIGON), ("heuristic", MIXES)])
def test_a_published_cell_is_made_again(name, task):
    again = score({task: name}, workers=1)["tasks"][task]
    assert again["wins"] == published()[name]["tasks"][task]["wins"]
