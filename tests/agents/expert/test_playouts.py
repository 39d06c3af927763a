"""Playouts, and the race that chooses a line by them."""

import numpy as np
import pytest

from trigon_agents.expert import playouts
from trigon_agents.expert.agent import weights_for
from trigon_agents.expert.planner import Effort, best_lines, new_tree
from trigon_agents.expert.playouts import Playout, orders_of, played_out, race
from trigon_agents.expert.value import value_of
from trigon_agents.protocol import unseen_cards
from trigon_env import GAMES, TrigonVectorEnv
from trigon_env.observations.compact import positions_from, reshuffle_one

RULES = GAMES["klondike_draw3"]


@pytest.fixture(scope="module")
def network():
    return value_of(weights_for(RULES)), new_tree()


@pytest.fixture(scope="module")
def choices(network):
    """First choices with several good lines, as the first four arguments of a race."""
    envs = TrigonVectorEnv(12, RULES, mode="decisions", split="validation")
    batch, found = positions_from(envs.reset(seed=0)[0], RULES), []
    for row in range(len(batch)):
        one = batch[row : row + 1]
        reshuffle_one(one, 0)
        lines, odds = best_lines(one, Effort(30, 300, 0.5), 6, *network)
        if len(lines) > 2 and abs(odds[0]) < 3:
            found.append((one, lines, odds, unseen_cards(one)))
    assert len(found) > 3
    return found


def chances(choice, network, playout):
    positions, lines, _, unseen = choice
    orders = orders_of(unseen, len(unseen), np.random.default_rng(0))
    return played_out(positions, lines, orders, playout, *network)


def test_each_unseen_card_comes_at_each_turn_equally_often():
    orders = orders_of(np.array([3, 8, 40]), 12, np.random.default_rng(0))
    assert (np.sort(orders, axis=1) == [3, 8, 40]).all()
    assert (orders == 8).sum(axis=0).tolist() == [4, 4, 4]


def test_a_playout_gives_the_lambda_return_of_its_plans(choices, network):
    one, two, three = (chances(choices[0], network, Playout(turns, 1.0)) for turns in (1, 2, 3))
    expected = 0.25 * one + 0.75 * (0.25 * two + 0.75 * three)
    assert not np.allclose(one, three)
    assert chances(choices[0], network, Playout(3, 0.75)) == pytest.approx(expected)


@pytest.mark.parametrize(("toll", "own_share"), [(0, 0), (0.04, 0.4)])
def test_with_too_few_playouts_to_race_the_look_at_the_next_card_decides(
    choices, network, toll, own_share
):
    chosen, network = [], (network[0], new_tree(toll))
    for choice in choices:
        own, budget = 1 / (1 + np.exp(-choice[2])), 30
        looks = chances(choice, network, Playout(1, 1.0)).mean(axis=1)
        looks = own_share * own + (1 - own_share) * looks
        chosen.append(race(*choice, budget, *network, np.random.default_rng(0)))
        assert chosen[-1] == looks[own >= own[0] - 0.06].argmax()
    assert any(chosen)


@pytest.mark.parametrize("budget", [50, 200])
def test_a_race_keeps_to_its_budget(choices, network, monkeypatch, budget):
    def counted(positions, lines, orders, playout, *rest):
        spent[-1] += len(lines) * len(orders) * (playout.turns > 1)
        return played_out(positions, lines, orders, playout, *rest)

    spent = []
    monkeypatch.setattr(playouts, "played_out", counted)
    for choice in choices:
        spent.append(0)
        race(*choice, budget, *network, np.random.default_rng(0))
    assert 0 < max(spent) <= budget
