"""The aids for PPO that use hidden cards."""

import numpy as np
import pytest

from tests.env.playing import MODES, random_actions
from tests.optional import require
from trigon_env import GAMES, deal_layout, solve
from trigon_env.engine.state import OBSERVATION_SIZE
from trigon_env.solving import solve_position

pytestmark = pytest.mark.slow


def with_hindsight(games, game="trigon", **keywords):
    require("sb3_contrib")
    from trigon_train import TrigonVecEnv
    from trigon_train.training.methods.hindsight import Hindsight

    adapter = TrigonVecEnv(games, game, reward="win", **keywords)
    adapter.seed(0)
    return Hindsight(adapter, shaping=True, gamma=1.0), adapter


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", ["trigon", "trigon_left"])
def test_the_shaping_sums_to_a_constant_and_charges_a_blunder_at_once(game, mode):
    envs, adapter = with_hindsight(64, game, mode=mode)
    envs.reset()
    generator, returns, seen = np.random.default_rng(0), np.zeros(64), set()
    for _ in range({"full": 600, "onward": 300}.get(mode, 20)):
        _, rewards, ended, infos = envs.step(random_actions(generator, adapter.action_masks()))
        returns += rewards
        for row in np.flatnonzero(rewards * ~ended):
            position = adapter.games.in_play.true_positions[row : row + 1].copy()
            assert (rewards[row], solve_position(GAMES[game], position).verdict) == (-1, "lost")
            seen.add("early charge")
        for row in np.flatnonzero(ended):
            winnable = solve(deal_layout(infos[row]["deal"]), game).verdict == "won"
            assert returns[row] == infos[row]["is_success"] - winnable
            seen.add((infos[row]["is_success"], winnable))
            returns[row] = 0
    assert seen >= {(True, True), (False, False)}
    if game == "trigon":  # Blunders are rare in Trigon Left.
        assert seen >= {(False, True), "early charge"}


def test_a_game_that_is_cut_off_is_not_charged():
    envs, _ = with_hindsight(8, winnable_only=True, max_episode_steps=1)
    envs.reset()
    _, rewards, ended, infos = envs.step(np.zeros(8, int))
    assert ended.all()
    assert not rewards.any()
    assert infos[0]["terminal_observation"] in envs.observation_space


def test_the_hidden_cards_reach_the_critic_and_never_the_policy():
    envs, adapter = with_hindsight(16, mode="decisions", winnable_only=True)
    import torch

    from trigon_agents.policies.network import PolicyNetwork
    from trigon_agents.policies.policy_file import NetworkSettings
    from trigon_train.training.methods.ppo import ActorCritic

    observations = torch.from_numpy(envs.reset())
    assert np.array_equal(observations[:, :OBSERVATION_SIZE], adapter.games.in_play.observations())
    blind = observations.clone()
    blind[:, OBSERVATION_SIZE:] = 0
    masks = adapter.action_masks()
    actions = torch.from_numpy(masks.argmax(axis=1))
    for sees_all in (True, False):
        torch.manual_seed(0)
        network = PolicyNetwork(GAMES["trigon"], NetworkSettings())
        model = ActorCritic(
            envs.observation_space,
            envs.action_space,
            None,
            network=network,
            critic_sees_all=sees_all,
        )
        (values, chances, _), (blind_values, blind_chances, _) = (
            model.evaluate_actions(each, actions, masks) for each in (observations, blind)
        )
        assert torch.equal(chances, blind_chances)
        assert torch.equal(values, blind_values) != sees_all
