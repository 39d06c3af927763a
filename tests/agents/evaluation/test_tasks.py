"""Agents and bare policies on the tasks, against the tasks' own environments."""

import gymnasium as gym
import numpy as np
import pytest

from tests.agents.users import played_by_hand, scoring_policy
from trigon_agents import load
from trigon_agents.evaluation.entrants import task_entrants
from trigon_agents.evaluation.players import play_tasks
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.deals import Deals

TRIGON, VEGAS, MIXES = (f"Patience/{name}-v0" for name in ("Trigon", "Vegas", "Mixes"))


def on_task(given, task, deals, **keywords):
    (entrant,) = task_entrants(given, task, **keywords)
    return play_tasks([(task, entrant)], deals, Workers(1))[0]


@pytest.mark.parametrize(
    ("task", "split"), [(TRIGON, "test"), (VEGAS, "test"), (MIXES, "test"), (MIXES, "train")]
)
def test_a_bare_policy_plays_as_in_the_tasks_environment_with_one_shape(task, split):
    shapes = set()

    def policy(observations, masks):
        shapes.add((observations.shape, masks.shape, masks.dtype.name))
        return scoring_policy(observations, masks)

    deals = Deals.chosen(25, split=split)
    expected = played_by_hand(scoring_policy, gym.make(task, split=split), deals.numbers())
    assert on_task(policy, task, deals).banked.tolist() == expected
    assert shapes == {((256, 16, 4, 13), (256, 313), "bool")}


def test_random_plays_in_the_tasks_mode_and_others_in_their_own():
    modes = [
        entrant.load(gym.make(TRIGON).unwrapped.rules, 0).mode
        for entrant in task_entrants(["random", "heuristic", "random,mode=full"], TRIGON)
    ]
    assert modes == ["onward", "decisions", "full"]


def test_an_agent_of_another_game_is_refused():
    with pytest.raises(ValueError, match="was made for klondike, not trigon"):
        on_task(load("heuristic", "klondike"), TRIGON, Deals(0, 5), any_game=True)


def test_onward_mode_cuts_off_only_for_masked_actions(monkeypatch):
    monkeypatch.setattr("trigon_agents.answers.STEP_LIMIT", 5)
    legal = on_task("random", TRIGON, Deals(0, 40))
    assert legal.steps.max() > 5 and not legal.cut_off.any()
    masked = on_task(lambda _, masks: np.full(len(masks), 312), TRIGON, Deals(0, 40))
    assert masked.cut_off.all() and masked.illegal.all()
