"""Resetting to a batch of positions, and drawing deals from a list."""

import gymnasium as gym
import numpy as np
import pytest

from tests.env.playing import play_together, random_actions, same
from trigon_env import Positions, TrigonEnv, TrigonVectorEnv, deal_layout, solve
from trigon_env.envs.options import MODES


def midgames(mode="decisions", game="klondike"):
    envs = TrigonVectorEnv(4, game, mode=mode)
    list(play_together([envs], envs.reset(seed=0)[1]["action_mask"], 12))
    return envs


def deals_met(envs, steps=40):
    outcomes = play_together([envs], envs.reset(seed=0)[1]["action_mask"], steps)
    return [outcome[4]["deal"].tolist() for (outcome,) in outcomes]


@pytest.mark.parametrize("mode", MODES)
def test_games_go_on_from_the_positions_with_a_fresh_step_count(mode):
    source = midgames(mode)
    envs = gym.make_vec("Klondike-v0", 4, mode=mode, max_episode_steps=5)
    batch = source.positions()
    observations, info = envs.reset(options={"positions": batch})
    assert same(observations, batch.observations()) and (info["deal"] == -1).all()
    for step, (ours, theirs) in enumerate(play_together([envs, source], batch.masks(), 5), 1):
        assert same(ours[:3], theirs[:3])
        assert ours[3].all() == (step == 5)
    assert same(observations, batch.observations())


def test_some_games_or_a_single_one_can_take_positions():
    batch, envs = midgames().positions(), TrigonVectorEnv(4, "klondike", mode="decisions")
    first, chosen = envs.reset(seed=1)[0], np.array([False, True, False, True])
    for given, rows in ((batch, [1, 3]), (batch[[2, 0]], [2, 0]), (batch[1], [1, 1])):
        observations = envs.reset(options={"positions": given, "reset_mask": chosen})[0]
        assert same(observations[chosen], batch.observations()[rows])
        assert same(observations[~chosen], first[~chosen])
    single = TrigonEnv("klondike", mode="decisions")
    assert same(single.reset(options={"positions": batch[2]})[0], batch.observations()[2])


def test_a_finished_position_ends_on_its_first_step():
    batch, generator = midgames(game="trigon").positions(), np.random.default_rng(0)
    while not batch.over().all():
        batch.step(random_actions(generator, batch.masks()))
    envs = TrigonVectorEnv(4, mode="decisions")
    envs.reset(options={"positions": batch})
    assert envs.step([0] * 4)[2].all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda batch: {"positions": batch[:3]}, "one row for each of the 4 games"),
        (lambda batch: {"positions": batch, "deal": 1}, "positions or deal"),
        (lambda batch: {"positions": batch.observations()}, "must be a trigon_env.Positions"),
        (lambda batch: {"position": batch}, "did you mean 'positions'"),
        (
            lambda b: {"positions": midgames(game="trigon").positions()},
            "of trigon, not of klondike",
        ),
    ],
)
def test_wrong_positions_are_named_and_change_nothing(options, cause):
    envs = midgames()
    before = envs.in_play.to_arrays()
    with pytest.raises((TypeError, ValueError), match=cause):
        envs.reset(seed=1, options=options(envs.positions()))
    assert same(envs.in_play.to_arrays(), before)
    assert isinstance(envs.positions(), Positions)


@pytest.mark.parametrize("autoreset_mode", ["NextStep", "SameStep"])
def test_every_deal_comes_from_the_list_as_in_single_environments(autoreset_mode):
    keywords = {"deals": [7, 2**40 - 1, 0], "split": "test", "mode": "decisions"}
    ours = gym.make_vec("Trigon-v0", 3, autoreset_mode=autoreset_mode, **keywords)
    singles = gym.make_vec("Trigon-v0", 3, "sync", {"autoreset_mode": autoreset_mode}, **keywords)
    assert same(ours.reset(seed=[0, 1, 2]), singles.reset(seed=[0, 1, 2]))
    assert all(same(*pair) for pair in play_together([ours, singles], ours.action_masks(), 30))
    assert all(set(deals) == {7, 2**40 - 1, 0} for deals in zip(*deals_met(ours), strict=True))


def test_the_list_can_change_and_be_lifted():
    envs = TrigonVectorEnv(4, mode="decisions", deals=range(3), split="test")
    envs.set_deals(np.array([9], np.uint8))
    assert np.unique(deals_met(envs)).tolist() == [9]
    envs.set_deals(None)
    assert deals_met(envs) == deals_met(TrigonVectorEnv(4, mode="decisions", split="test"))


def test_winnable_only_leaves_the_winnable_deals_of_the_list():
    winnable = [deal for deal in range(20) if solve(deal_layout(deal)).verdict == "won"]
    envs = TrigonVectorEnv(16, mode="decisions", deals=range(20), split="test", winnable_only=True)
    assert np.unique(deals_met(envs)).tolist() == winnable
    with pytest.raises(ValueError, match="every listed one is lost"):
        envs.set_deals(sorted(set(range(20)) - set(winnable)))


@pytest.mark.parametrize(
    "deals", [[], 5, "12", {1}, [-1], [1.0], [[1]], np.array([-1]), range(10**30)]
)
def test_a_bad_list_of_deals_is_refused(deals):
    with pytest.raises((TypeError, ValueError), match=r"deals? must"):
        TrigonVectorEnv(2, deals=deals)
