"""Paired comparisons, and faulty agents in them."""

import json
import re

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from tests.agents import users
from tests.agents.positions import untrained_policy
from tests.agents.users import MARKED_DEAL, First, Gambler, Remembering
from tests.optional import require
from tests.processes import SAMPLES
from trigon_agents import evaluate, load
from trigon_agents.evaluation.results import Evaluation
from trigon_agents.evaluation.summary import as_text
from trigon_env import TrigonEnv, deal_layout, solve
from trigon_env.formats.layouts import LAST_DEAL

USERS = "tests.agents.users"


def played_alone(name, game, deal):
    """Whether it won, the cards banked and the plain moves."""
    agent = load(name, game)
    env = TrigonEnv(game, mode=agent.mode)
    (observation, info), over = env.reset(options={"deal": deal}), False
    while not over:
        action = agent.act(observation[None], info["action_mask"][None])[0]
        observation, _, over, _, info = env.step(action)
    return info["is_success"], info["foundation"], len(env.moves())


@pytest.mark.parametrize("game", ["trigon", "trigon_left"])
def test_the_figures_are_those_of_single_games(game):
    deals = range(100, 160)
    games = [played_alone("greedy", game, deal) for deal in deals]
    won = {deal for deal, each in zip(deals, games, strict=True) if each[0]}
    reference_won = {deal for deal in deals if played_alone("heuristic", game, deal)[0]}
    evaluation = evaluate("greedy", game, deals=60, first=100, workers=1)
    (greedy,) = evaluation["agents"]
    assert (greedy["wins"], evaluation["reference"]["wins"]) == (len(won), len(reference_won))
    assert greedy["mean_banked"] == sum(each[1] for each in games) / 60
    assert greedy["moves_per_win"] == sum(each[2] for each in games if each[0]) / len(won)
    assert greedy["difference"]["only_this_won"] == len(won - reference_won)
    assert greedy["difference"]["only_other_won"] == len(reference_won - won)


def test_the_ceiling_is_the_solvers():
    winnable = sum(solve(deal_layout(deal)).verdict == "won" for deal in range(200))
    evaluation = evaluate(["greedy"], deals=200, workers=1)
    assert (evaluation["solver"]["won"], evaluation["solver"]["lost"]) == (winnable, 200 - winnable)
    (greedy,) = evaluation["agents"]
    assert greedy["share_of_winnable"] == [greedy["wins"] / winnable] * 2


def test_the_baselines_win_their_share_of_winnable_deals():
    evaluation = evaluate(["random", "greedy", "heuristic"], deals=30_000, workers=1)
    random, greedy, heuristic = (agent["share_of_winnable"][0] for agent in evaluation["agents"])
    assert random == pytest.approx(0.76, abs=0.02)
    assert greedy > 0.77
    assert heuristic > 0.85
    assert "random is significantly worse than heuristic." in as_text(evaluation)


def test_a_small_sample_is_said_to_show_nothing():
    text = as_text(evaluate("greedy", deals=1, first=LAST_DEAL, workers=1))
    assert "The difference between greedy and heuristic is not significant." in text


@pytest.mark.parametrize(
    ("name", "fault", "deal"),
    [
        ("RaisesOnOneDeal", "raised RuntimeError: unlucky", MARKED_DEAL),
        ("OutOfRangeOnOneDeal", "returned the action 105, outside 0 to 104", MARKED_DEAL),
        ("Misshapen", "returned the shape (20, 105) for 20 games", 3),
        ("Silent", "returned the shape () for 20 games", 3),
        ("Ragged", "returned rows of different lengths", 3),
        ("Fractional", "returned float64 values, not whole numbers", 3),
    ],
)
def test_a_faulty_agent_is_reported_by_name_with_the_deal(name, fault, deal):
    with pytest.raises(ValueError, match=re.escape(f"{USERS}:{name} {fault}, on deal {deal}")):
        evaluate(f"{USERS}:{name}", deals=20, first=3, workers=1)


def test_masked_actions_are_counted_and_the_first_deal_is_named():
    evaluation = evaluate(f"{USERS}:MaskedOnOneDeal", deals=20, workers=1)
    (agent,) = evaluation["agents"]
    assert (agent["illegal_games"], agent["cut_off_games"]) == (1, 1)
    assert re.search(f"OneDeal played masked .* first on deal {MARKED_DEAL}", as_text(evaluation))


def test_an_agent_that_writes_on_its_input_changes_nothing():
    names = [f"{USERS}:First", f"{USERS}:Scribbler"]
    clean, scribbler = evaluate(names, deals=100, workers=1)["agents"]
    assert scribbler | {"name": clean["name"]} == clean


@pytest.mark.slow
def test_runs_of_one_config_get_a_mean_across_seeds(tmp_path):
    require("torch", "safetensors")
    for seed in (0, 1):
        untrained_policy(tmp_path / "runs" / f"seed-{seed}" / "policy.safetensors", seed=seed)
    other = untrained_policy(tmp_path / "other", seed=2, config="b")
    evaluation = evaluate([tmp_path / "runs", other], deals=60, workers=1)
    runs, (group,) = evaluation["agents"][:2], evaluation["across_seeds"]
    assert group["runs"] == [run["name"] for run in runs]
    assert group["win_rate"] == pytest.approx((runs[0]["win_rate"] + runs[1]["win_rate"]) / 2)
    assert 0 <= group["interval"][0] <= group["win_rate"] <= group["interval"][1] <= 1


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"deals": 0}, "the number of deals must be from 1"),
        ({"deals": 1.5}, "the number of deals must be a whole number"),
        ({"first": -1}, "deal.* must be from 0"),
        ({"first": LAST_DEAL, "deals": 2}, "deal numbers end at"),
        ({"seed": 2**64}, "seed must be from 0"),
        ({"workers": 0}, "workers must be from 1"),
        ({"solver_budget": -1}, "solver_budget must be from 0"),
        ({"reference": "gredy"}, "unknown agent 'gredy'"),
        ({"agents": {"m": [First(), First()]}, "reference": "m"}, "name one, as m/seed-0"),
        ({"agents": {"mine": object()}}, "the agent mine needs a method act"),
        ({"agents": {"mine": First}}, "mine is the class First: give an instance"),
        ({"agents": {"mine": []}}, "the list of agents for mine is empty"),
        ({"agents": {7: "greedy"}}, "name of an agent must be text, not 7"),
        ({"agents": {"mine": Gambler(games_at_once=0)}}, "games_at_once of mine must be from 1"),
        ({"agents": ["greedy,as=a", "random,as=a"]}, "two different agents are called a"),
    ],
)
def test_a_bad_argument_is_named(keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        evaluate(**{"agents": "greedy"} | keywords)


def test_objects_and_names_are_ranked_and_tested_against_any_reference():
    agents = {"old": "random", "mine": load("heuristic", "klondike"), "first": First()}
    evaluation = evaluate(agents, "klondike", deals=40, reference="old", solver_budget=0)
    old, mine, first = evaluation["agents"]
    assert (evaluation["reference"], old["difference"]) == (old, None)
    assert mine["difference"]["value"] == (mine["wins"] - old["wins"]) / 40
    assert (evaluation["best"], evaluation["ranking"]) == ("mine", ["mine", "old", "first"])
    behind = [test["difference"]["value"] for test in evaluation["against_best"]]
    assert behind == [(mine["wins"] - each["wins"]) / 40 for each in (old, first)]
    text = as_text(evaluation)
    assert "points over old" in text
    assert "The best is mine" in text
    assert "heuristic" not in text


def test_a_budget_of_zero_never_calls_the_solver(monkeypatch):
    monkeypatch.delattr("trigon_agents.evaluation.comparison.solve_decks")
    evaluation = evaluate("greedy", deals=50, workers=1, solver_budget=0)
    assert (evaluation["solver"], evaluation["agents"][0]["share_of_winnable"]) == (None, None)
    assert "solver" not in as_text(evaluation)
    assert TypeAdapter(Evaluation).validate_python(evaluation) == evaluation


def test_the_baselines_play_as_they_did_in_the_first_release():
    stored = json.loads((SAMPLES / "run-v1" / "evaluation.json").read_text())["agents"][1:]
    again = evaluate(["random", "greedy", "heuristic"], deals=300, workers=1)["agents"]
    for key in ("wins", "mean_banked", "moves_per_win", "share_of_winnable"):
        assert [agent[key] for agent in again] == [agent[key] for agent in stored]


@pytest.mark.parametrize(
    ("keywords", "deals", "batches"),
    [("", 1000, [1000]), ("", 5000, [1716, 1716, 1568]), (",games_at_once=40", 100, [40, 40, 20])],
)
def test_an_agent_is_built_once_for_each_large_batch(keywords, deals, batches, monkeypatch):
    built = []

    class Watched(Gambler):
        def __init__(self, games_at_once=None):
            super().__init__(0, games_at_once)
            built.append(rows := [])
            self.rows = rows

        def act(self, observations, masks):
            self.rows.append(len(masks))
            return super().act(observations, masks)

    monkeypatch.setattr(users, "Gambler", Watched)
    evaluate(f"{USERS}:Gambler{keywords}", deals=deals, workers=1, solver_budget=0)
    assert [rows[0] for rows in built] == batches


def test_search_plays_a_deal_alike_among_any_others():
    def banked(first, deals):
        evaluation = evaluate("search,budget=8", deals=deals, first=first, workers=1)
        return round(evaluation["agents"][0]["mean_banked"] * deals)

    assert banked(0, 90) == banked(0, 35) + banked(35, 55)


def test_a_game_keeps_its_number_which_tells_nothing_of_the_deal():
    agent, elsewhere = Remembering(), Remembering()
    evaluate({"a": agent}, deals=30, solver_budget=0)
    for deal, (game, shown) in enumerate(agent.shown.items()):
        env, alone = TrigonEnv(mode="decisions"), Remembering()
        (observation, info), over = env.reset(options={"deal": deal}), False
        while not over:
            (action,) = alone.act(observation[None], info["action_mask"][None], np.array([game]))
            observation, _, over, _, info = env.step(action)
        assert alone.shown[game] == shown

    evaluate({"a": elsewhere}, deals=30, first=500, solver_budget=0)
    assert list(elsewhere.shown) == list(agent.shown)
    evaluate({"a": agent, "b": agent}, deals=2500, solver_budget=0)
    assert len(agent.shown) == 30 + 2 * 2500


def test_a_users_seeds_get_a_mean_and_are_compared_with_another_methods():
    by_name = {f"b,seed={seed}": f"{USERS}:Gambler,seed={seed}" for seed in (3, 4, 5)}
    evaluation = evaluate({"a": [First(), First()], **by_name}, deals=200, solver_budget=0)
    named, listed = evaluation["across_seeds"]
    assert (named["runs"], listed["runs"]) == (list(by_name), ["a/seed-0", "a/seed-1"])
    assert listed["interval"] == pytest.approx(evaluation["agents"][0]["interval"])
    assert [each["other"] for each in named["differences"]] == ["heuristic", "a"]
    assert named["differences"][1]["value"] == pytest.approx(named["win_rate"] - listed["win_rate"])


@pytest.mark.parametrize("sample", ["run-v1/evaluation.json", "evaluation-v2.json"])
def test_a_stored_evaluation_opens_whole(sample):
    stored = json.loads((SAMPLES / sample).read_text())
    assert TypeAdapter(Evaluation).validate_python(stored) == stored
    assert as_text(stored).startswith("trigon, 300 deals")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("interval", []),
        ("interval", [0.2, 0.1]),
        ("interval", [0.1, float("nan")]),
        ("share_of_winnable", [0.5]),
        ("win_rate", 1.5),
        ("wins", -1),
        ("wins", "7"),
        ("moves_per_win", float("inf")),
    ],
)
def test_a_damaged_value_is_refused_by_name(key, value):
    stored = json.loads((SAMPLES / "evaluation-v2.json").read_text())
    stored["agents"][0][key] = value
    with pytest.raises(ValidationError, match=f"agents.0.{key}"):
        TypeAdapter(Evaluation).validate_python(stored)
