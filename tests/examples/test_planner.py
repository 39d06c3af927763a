"""The planner in one file: it learns, its search pays, and it keeps to the planning track."""

import importlib
import re
import sys

import gymnasium as gym
import numpy as np
import pytest

from tests.processes import ROOT
from trigon_env import TASKS, Positions

pytestmark = [pytest.mark.slow, pytest.mark.ci_only]

SARATOGA = "Patience/Saratoga-v0"


@pytest.fixture(scope="module")
def planner():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples")
        return importlib.import_module("planner")


@pytest.fixture(scope="module")
def weights(planner):
    *_, (_, learned, _) = planner.train(SARATOGA, 131_072, seed=0)
    return learned


def dealt(task, count):
    envs = gym.make_vec(task, count, split="validation")
    envs.reset(seed=0)
    return envs.positions()


def searched(planner, weights, games):
    return planner.policy(weights, games.observations(), games.masks(), games)


def win_rate(choose, deals):
    games = dealt(SARATOGA, deals)
    while not games.over().all():
        games.step(choose(games))
    return np.mean(games.foundation() == 52)


def test_the_value_learns_and_the_search_adds_to_it(planner, weights):
    def best_afterstate(games):
        planes, rows, moves = planner.afterstates(games)
        best = planner.best_few(planner.values_of(weights, planes), rows, 1)
        actions = np.zeros(len(games), int)
        actions[rows[best]] = moves[best]
        return actions

    alone = win_rate(best_afterstate, 500)
    assert alone > 0.18  # Random play wins 8%.
    assert win_rate(lambda games: searched(planner, weights, games), 150) > alone + 0.12


@pytest.mark.parametrize("task", TASKS)
def test_unseen_cards_change_no_move(planner, weights, task):
    games = dealt(task, 8)
    for step in range(20):
        guess = games[:]
        guess.reshuffle(step)
        actions = searched(planner, weights, games)
        assert (searched(planner, weights, guess) == actions).all()
        games.step(actions)


def test_a_step_uses_the_budget_of_positions_and_no_more(planner, weights, monkeypatch):
    counts, step, afterstates = [], Positions.step, Positions.afterstates

    def counted_step(batch, actions):
        counts[-1] += len(batch)
        return step(batch, actions)

    def counted_afterstates(batch, *arguments):
        made = afterstates(batch, *arguments)
        counts[-1] += len(made[0])
        return made

    games = dealt(SARATOGA, 40)
    monkeypatch.setattr(Positions, "step", counted_step)
    monkeypatch.setattr(Positions, "afterstates", counted_afterstates)
    for row in range(len(games)):
        counts.append(0)
        searched(planner, weights, games[row])
    assert 150 < max(counts) <= 200


def test_training_refuses_to_pass_the_budget(planner, monkeypatch):
    monkeypatch.setattr(planner, "BUDGET", 3)
    with pytest.raises(RuntimeError, match="of 3 allowed"):
        next(planner.train(SARATOGA, 1, seed=0))


def test_it_ends_with_its_score(planner, monkeypatch, capsys):
    arguments = ["Patience/Mixes-v0", "--steps", "65536", "--deals", "100"]
    monkeypatch.setattr(sys, "argv", ["", *arguments])
    planner.main()
    assert float(re.search(r"a score of (\S+)", capsys.readouterr().out)[1]) > 0.3
