"""Playouts from a batch of positions, against the same agents in an evaluation."""

import numpy as np
import pytest

from tests.env.playing import SPREAD, same
from trigon_agents import load, playouts
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.results.deals import Deals
from trigon_env import TrigonVectorEnv
from trigon_env.envs.options import MODES
from trigon_env.rules import get_rules


def dealt(game, count, mode="decisions"):
    envs = TrigonVectorEnv(count, game, mode=mode)
    envs.reset(options={"deal": np.arange(count)})
    return envs.positions()


class Watcher:
    """Any object but the built-in agents is asked move by move."""

    def __init__(self, agent):
        self.mode, self._agent, self.games = agent.mode, agent, []

    def act(self, observations, masks, games):
        self.games.append(set(games))
        return self._agent.act(observations, masks)


@pytest.mark.parametrize("name", ["greedy", "heuristic"])
@pytest.mark.parametrize("game", SPREAD)
def test_a_playout_from_any_mode_wins_the_deals_that_the_agent_wins(game, name):
    agent = load(name, game)
    expected = play_deals(agent, name, get_rules(game), Deals(0, 60)).won
    for mode in MODES:
        batch = dealt(game, 60, mode)
        before = batch.in_play.to_arrays()
        assert same(playouts(batch, name), expected)
        assert same(playouts(batch, Watcher(agent)), expected)
        assert same(batch.in_play.to_arrays(), before)


def test_names_take_a_seed_and_keywords():
    batch = dealt("trigon", 600)
    winnable = batch.solve() == 1
    for won in (playouts(batch, "random", seed=1), playouts(batch, "search", budget=20)):
        assert won.dtype == np.bool_ and won.any() and not (won & ~winnable).any()
    assert same(playouts(batch, "random", seed=1), playouts(batch, "random", seed=1))


def test_an_agent_that_keeps_state_meets_new_games_each_time():
    agent, batch = Watcher(load("heuristic", "klondike")), dealt("klondike", 5)
    playouts(batch, agent)
    first, steps = agent.games[0], len(agent.games)
    assert len(first) == 5 and all(games <= first for games in agent.games)
    playouts(batch, agent)
    assert not first & agent.games[steps]


def test_faults_are_named():
    class Stubborn:
        mode = "decisions"

        def act(self, observations, masks):
            return masks.argmin(axis=1)

    batch = dealt("klondike", 2)
    with pytest.raises(ValueError, match="Stubborn played a masked action, on row 0"):
        playouts(batch, Stubborn())
    with pytest.raises(TypeError, match="an agent is a name"):
        playouts(batch, 3)
    with pytest.raises(TypeError, match=r"must be a trigon_env\.Positions"):
        playouts(batch.observations(), "heuristic")
