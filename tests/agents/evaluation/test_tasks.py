"""Agents and bare policies on the tasks, against the tasks' own environments."""

import gymnasium as gym
import numpy as np
import pytest

from tests.agents.users import WithMemory, banked_by, played_by_hand, scoring_policy
from trigon_agents import evaluate, load, playouts, score
from trigon_agents.results.deals import Deals
from trigon_env import Positions, observation_views

TRIGON, VEGAS, MIXES = (f"Patience/{name}-v0" for name in ("Trigon", "Vegas", "Mixes"))


@pytest.mark.parametrize(
    ("task", "split"), [(TRIGON, "test"), (VEGAS, "test"), (MIXES, "test"), (MIXES, "validation")]
)
def test_a_bare_policy_plays_as_in_the_tasks_environment_with_one_shape(task, split):
    shapes = set()

    def policy(observations, masks):
        shapes.add((observations.shape, masks.shape, masks.dtype.name))
        return scoring_policy(observations, masks)

    deals = Deals.chosen(12, split=split)
    expected = played_by_hand(scoring_policy, gym.make(task, split=split), deals.numbers())
    assert banked_by(policy, task, deals) == expected
    assert shapes == {((320, 16, 4, 13), (320, 313), "bool")}


@pytest.mark.parametrize("task", [VEGAS, MIXES])
def test_a_policy_with_memory_wins_what_it_does_by_hand(task, monkeypatch):
    monkeypatch.setattr("trigon_agents.policies.users_policy.ROWS", 3)
    expected = played_by_hand(WithMemory(), gym.make(task, split="test"), range(45))
    assert banked_by(WithMemory(), task, Deals(0, 45)) == expected


def test_positions_show_the_rows_and_hold_no_true_card(monkeypatch):
    monkeypatch.setattr("trigon_agents.policies.users_policy.ROWS", 8)
    true = gym.make_vec(VEGAS, 8)
    true.reset(options={"deal": range(8)})
    turned = []

    def planner(observations, masks, positions):
        assert np.array_equal(positions.observations(), observations)
        assert np.array_equal(positions.masks(), masks)
        if not turned:
            for batch in (positions, true.positions()):
                batch.step(np.zeros(8, int))
                turned.append(observation_views(batch.observations("compact")).stock[:, :3])
        return masks.argmax(axis=1)

    expected = banked_by(lambda _, masks: masks.argmax(axis=1), VEGAS, Deals(0, 12))
    assert banked_by(planner, VEGAS, Deals(0, 12)) == expected
    assert (turned[0] == turned[1]).mean() < 0.2


@pytest.mark.parametrize("task", [TRIGON, VEGAS, MIXES])
@pytest.mark.parametrize("name", ["heuristic", "expert,budget=0"])
def test_an_agent_loaded_for_a_task_plays_in_its_environment(task, name):
    env, agent = gym.make(task, split="test", illegal="raise"), load(name, task)
    assert agent.mode == env.unwrapped.mode
    expected = played_by_hand(agent.act, env, range(6))
    assert banked_by(load(name, task), task, Deals(0, 6)) == expected
    assert evaluate([agent], deals=2, solver_budget=0)["game"] == task


def test_the_experts_values_take_each_rows_rules_from_its_planes():
    envs = gym.make_vec(MIXES, 6)
    observations, info = envs.reset(seed=0)
    values = load("expert", MIXES, budget=0).values(observations, info["action_mask"])
    for row, mix in enumerate(info["game"]):
        alone = load("expert", envs.mixes[mix], budget=0)
        expected = alone.values(observations[[row]], info["action_mask"][[row]])
        np.testing.assert_array_equal(values[[row]], expected)


def test_random_plays_in_the_tasks_mode_and_others_in_their_own():
    played = evaluate(["random", "heuristic", "random,mode=full"], TRIGON, deals=5)["agents"]
    assert [agent["mode"] for agent in played] == ["onward", "decisions", "full"]


def test_evaluate_score_and_playouts_agree_on_mixes():
    evaluation = evaluate(["random"], MIXES, deals=50, solver_budget=1000)
    wins = score({MIXES: ["random", "heuristic"]}, 50)["tasks"][MIXES]["wins"]
    assert wins == [evaluation["agents"][0]["wins"], evaluation["reference"]["wins"]]
    assert evaluation["solver"]["won"] > wins[1]
    envs = gym.make_vec(MIXES, 50, split="test")
    observations, _ = envs.reset(options={"deal": range(50)})
    assert playouts(envs.positions()).sum() == wins[1]
    assert playouts(envs.positions(), load("heuristic", MIXES)).sum() == wins[1]
    assert playouts(Positions.from_observations(observations, MIXES), "random").shape == (50,)


def test_an_agent_of_another_game_is_refused():
    with pytest.raises(ValueError, match="was made for klondike, not trigon"):
        score({TRIGON: load("heuristic", "klondike")}, 5)
    with pytest.raises(ValueError, match="nothing tells the one game"):
        evaluate({"mine": scoring_policy}, deals=5)
    with pytest.raises(ValueError, match="nothing tells the mode"):
        evaluate({"mine": scoring_policy}, "klondike", deals=5)


@pytest.mark.parametrize("task", [TRIGON, VEGAS])
def test_a_task_cuts_off_only_for_masked_actions_running(task, monkeypatch):
    monkeypatch.setattr("trigon_agents.answers.STEP_LIMIT", 5)
    calls = []

    def masked(observations, masks):
        calls.append(None)
        return np.full(len(masks), 311 + len(calls) % 2)

    legal, stuck = evaluate({"a": "random", "b": masked}, task, deals=1, solver_budget=0)["agents"]
    assert (legal["cut_off_games"], stuck["cut_off_games"], len(calls)) == (0, 1, 50)
