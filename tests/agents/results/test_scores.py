"""`score`, `difference`, their statistics, and the published results."""

import base64
import json
import tracemalloc
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from tests.processes import SAMPLES
from trigon_agents import difference, evaluate, load, published, score
from trigon_agents.results import scale
from trigon_agents.results.charts import curves_chart, ladder_chart
from trigon_agents.results.files import joined, published_on_tasks, read_results
from trigon_agents.results.scores import result_of, score_of
from trigon_env import TASKS
from trigon_train.studies.scores import SPREADS, simulate

TRIGON, VEGAS, MIXES = (f"Patience/{name}-v0" for name in ("Trigon", "Vegas", "Mixes"))


def first_move(observations, masks):
    """Any move before `draw`, which is action 0."""
    return (np.roll(masks, -1, axis=1).argmax(axis=1) + 1) % masks.shape[1]


def won_in_own_loop(task, deals):
    envs = gym.make_vec(task, deals, split="test")
    observations, info = envs.reset(options={"deal": list(range(deals))})
    winnable = envs.positions().solve() == 1
    won, over = np.zeros((2, deals), bool)
    while not over.all():
        observations, _, ended, _, info = envs.step(first_move(observations, info["action_mask"]))
        won |= ended & ~over & info["is_success"]
        over |= ended
    return won, winnable


def test_the_score_is_the_mean_over_the_tasks_each_scaled_on_the_deals_played():
    result = score(first_move, deals=40, workers=1)
    assert (list(result["tasks"]), result["track"]) == (list(TASKS), "open")
    for task, each in result["tasks"].items():
        won, winnable = won_in_own_loop(task, 40)
        assert base64.b64decode(each["won"][0]) == np.packbits(won).tobytes()
        assert (each["win_rate"], each["winnable"]) == (won.mean(), winnable.mean())
        expected = (won.mean() - each["random"]) / (winnable.mean() - each["random"])
        assert each["score"] == pytest.approx(expected)
        assert each["interval"][0] <= won.mean() < each["interval"][1]
    assert result["score"] == pytest.approx(np.mean([e["score"] for e in result["tasks"].values()]))
    assert result["interval"][0] < result["score"] < result["interval"][1]


def test_deals_that_are_not_shipped_are_measured_and_kept(monkeypatch):
    whole = score({TRIGON: "heuristic"}, 300)["tasks"][TRIGON]
    shipped = scale.shipped
    monkeypatch.setattr(scale, "shipped", lambda *key: shipped(*key)[:100])
    for module in ("scale", "scores"):
        monkeypatch.setattr(f"trigon_agents.results.{module}.SHIPPED_DEALS", 100)
    result = score({TRIGON: "heuristic"}, 300)
    assert result["tasks"][TRIGON]["winnable"] == whole["winnable"]
    assert result["tasks"][TRIGON]["random"] == pytest.approx(whole["random"], abs=0.01)
    assert score_of(result_of(json.loads(json.dumps(result)), "")) == result


def test_deals_with_nothing_to_gain_give_no_score():
    result = score("heuristic", 1)
    assert (result["score"], result["tasks"][TRIGON]["score"]) == (None, None)
    assert difference(result, result)["value"] is None


def test_some_tasks_have_seeds_and_curves_but_no_overall_score(tmp_path):
    curves = {VEGAS: [np.array([[0, 0.0], [500, 0.1]]), [(400, 0.2)]]}
    file, chart = tmp_path / "mine.json", tmp_path / "mine.png"
    policies = {VEGAS: ["heuristic", "greedy"]}
    result = score(policies, 100, "validation", curves=curves, save=file, chart=chart, workers=1)
    game = "klondike_draw3,passes=3,returns=true"
    agents = evaluate(policies[VEGAS], game, deals=100, first=2**40, solver_budget=0, workers=1)
    assert result["tasks"][VEGAS]["wins"] == [agent["wins"] for agent in agents["agents"]]
    assert result["tasks"][VEGAS]["curves"] == [[[0, 0], [500, 0.1]], [[400, 0.2]]]
    assert (result["score"], result["interval"], result["steps"]) == (None, None, 500)
    assert [score_of(each) for each in read_results(file)] == [result]
    assert chart.read_bytes().startswith(b"\x89PNG")


def planner(observations, masks, positions):
    return first_move(observations, masks)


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
        ("random", {"save": "a", "chart": "./a"}, "need a file each"),
        ("random", {"track": "samples"}, "did you mean 'sample'"),
        (planner, {"track": "sample"}, "planner asks for positions"),
        (planner, {"track": "planning", "steps": 2_000_001}, "the budget is 2,000,000"),
        (first_move, {"track": "sample", "curves": {VEGAS: [[[3e6, 0]]]}}, "took 3,000,000 steps"),
        ("random,mode=full", {"track": "planning"}, "plays full mode"),
        ({VEGAS: load("heuristic", VEGAS)}, {"track": "sample"}, "heuristic is a shipped agent"),
    ],
)
def test_a_mistake_gets_its_cause(policies, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        score(policies, **keywords)


def test_the_track_is_stated():
    result = score({VEGAS: planner}, 3, track="planning", steps=2_000_000, uses="a beam")
    assert (result["track"], result["steps"], result["uses"]) == ("planning", 2_000_000, "a beam")


def row(name):
    return next(result for result in published_on_tasks() if result.name == name)


def test_copies_of_a_seed_are_no_surer_than_the_seed():
    one, other = row("heuristic"), score_of(row("random"))
    copies = score_of(replace(one, records=one.records * 3))
    assert copies["interval"] == pytest.approx(score_of(one)["interval"])
    assert difference(copies, other)["interval"] == pytest.approx(
        difference(score_of(one), other)["interval"]
    )


@pytest.mark.ci_only
@pytest.mark.parametrize("spread", SPREADS.values())
@pytest.mark.parametrize("seeds", [1, 3, 10])
def test_the_interval_covers_the_truth_and_false_alarms_are_few(seeds, spread):
    """Within three standard errors of the bounds that `trigon study coverage` shows it to keep."""
    shares = simulate(seeds, spread, deals=1000, trials=300)
    assert 0.9 <= shares.covered <= 0.995
    assert 0.005 <= shares.false_alarms <= 0.09
    assert 0.02 <= shares.false_alarms_in_a_task <= 0.07


def test_a_difference_is_paired_on_the_deals_that_both_have():
    rows, mine = published(), score("greedy", 300)
    lead = difference(mine, rows["heuristic"])
    same_deals = score("heuristic", 300)
    assert lead == difference(mine, same_deals)
    assert lead["value"] == pytest.approx(mine["score"] - same_deals["score"])
    assert (lead["significant"], lead["deals"], lead["interval"][1] < 0) == (True, 300, True)
    assert not lead["tasks"][VEGAS]["significant"]
    itself = difference(same_deals, rows["heuristic"])
    assert (itself["value"], itself["significant"]) == (0, False)
    assert np.ptp(itself["interval"]) < np.ptp(same_deals["interval"]) / 2
    with pytest.raises(ValueError, match="share none"):
        difference(mine, score({VEGAS: "random"}, 5, "validation"))


def test_a_stored_score_is_scored_anew_from_its_counts_and_no_surer():
    old = json.loads((SAMPLES / "3fa3c92" / "score.json").read_text())
    opened, again = score_of(result_of(old, "")), score(["heuristic", "greedy"], 40)
    assert opened["score"] == pytest.approx(again["score"]) != old["score"]
    assert np.ptp(opened["interval"]) >= np.ptp(again["interval"])
    lead = difference(old, again)
    assert (lead["value"], lead["paired"]) == (pytest.approx(0), False)


def test_parts_of_one_name_join_to_the_whole():
    whole = row("heuristic")
    parts = [replace(whole, records=[each], named=True) for each in reversed(whole.records)]
    (again,) = joined(parts)
    assert score_of(again)["tasks"] == score_of(whole)["tasks"]
    with pytest.raises(ValueError, match="deals 0 to 4 and deals 0 to 9,999"):
        score_of(*joined([*parts, parts[0].on(range(5))]))


def test_a_thousand_seeds_take_little_memory():
    one = row("heuristic")
    tracemalloc.start()
    try:
        many = score_of(replace(one, records=one.records * 1000))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert many["score"] == pytest.approx(score_of(one)["score"])


def test_the_charts_have_the_mean_of_the_seeds_and_each_interval():
    random, winnable = map(np.mean, scale.scale_of(VEGAS, "validation", 10_000))
    curves = {VEGAS: [[[0, random], [20, winnable]], [[0, random], [10, random]]]}
    result = score({VEGAS: ["random", "random"]}, 5, curves=curves)
    axes = curves_chart([result]).axes[TASKS.index(VEGAS)]
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[0, 0], [10, 0.25], [20, 1]]))
    rows = list(published().values())
    bars = [each.get_segments()[0][:, 0] for each in ladder_chart(rows).axes[0].collections]
    assert np.array(bars) == pytest.approx(np.array([each["interval"] for each in rows]))


def test_each_published_row_follows_the_protocol():
    rows = published()
    assert abs(rows["random"]["score"]) < 0.02
    for each in rows.values():
        assert (each["split"], list(each["tasks"])) == ("test", list(TASKS))
        assert each["deals"] == 10_000 or (each["track"], each["deals"]) == ("planning", 2000)
        if each["track"] == "open":
            assert each["uses"]
        else:
            assert 0 < each["steps"] <= 2_000_000
            assert {len(task["wins"]) for task in each["tasks"].values()} == {3}


@pytest.mark.ci_only
@pytest.mark.parametrize(("name", "task"), [("random", TRIGON), ("heuristic", MIXES)])
def test_a_published_cell_is_made_again(name, task):
    assert score({task: name}, workers=1)["tasks"][task] == published()[name]["tasks"][task]
