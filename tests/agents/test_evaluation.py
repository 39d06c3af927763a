"""Paired comparisons, and faulty agents in them."""

import re

import pytest

from tests.agents.positions import untrained_policy
from tests.agents.users import MARKED_DEAL
from tests.optional import require
from trigon_agents import evaluate, load
from trigon_agents.evaluation.summary import as_text
from trigon_env import TrigonEnv, deal_layout, solve
from trigon_env.layouts import LAST_DEAL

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
    ],
)
def test_a_bad_argument_is_named(keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        evaluate("greedy", **keywords)
