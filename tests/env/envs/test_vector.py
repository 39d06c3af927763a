"""The compiled vector environment against Gymnasium's own, and what it refuses."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from tests.env.playing import IDS, MODES, play_together, random_actions, same
from trigon_env import TrigonVectorEnv, deal_layout
from trigon_env.envs.vector import MAX_ENVS, MAX_THREADS

SEEDS = [3, 4, 2**64 - 1, 0]


def started(**keywords):
    env = TrigonVectorEnv(4, **keywords)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("mode", ["decisions", "useful"])
def test_a_game_that_was_decided_during_reset_stays_over_when_it_is_cut_off(mode):
    envs = TrigonVectorEnv(32, mode=mode, max_episode_steps=1)
    envs.reset(seed=1)
    decided = envs.positions().over()
    assert 0 < decided.sum() < 32
    _, _, terminated, truncated, info = envs.step(np.full(32, envs.single_action_space.n - 1))
    assert truncated.all() and not terminated[decided].any()
    assert np.array_equal(envs.positions().over()[decided], np.ones(decided.sum()))
    envs.in_play.restore(envs.in_play.to_arrays())
    assert np.array_equal(envs.action_masks(), info["action_mask"])
    assert info["action_mask"][decided].nonzero()[1].tolist() == [0] * decided.sum()


def compare_with_singles(env_id, autoreset_mode, **keywords):
    """Returns how many games ended and how many were cut off."""
    ours = gym.make_vec(env_id, len(SEEDS), autoreset_mode=autoreset_mode, **keywords)
    makers = [lambda: gym.make(env_id, **keywords)] * len(SEEDS)
    singles = SyncVectorEnv(makers, autoreset_mode=autoreset_mode)
    assert ours.metadata["autoreset_mode"] is autoreset_mode
    assert same(ours.reset(seed=SEEDS), singles.reset(seed=SEEDS))
    generator, endings = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(100):
        actions = random_actions(generator, ours.action_masks())
        stray = generator.random(len(SEEDS)) < 0.1
        actions[stray] = generator.integers(ours.single_action_space.n, size=stray.sum())
        outcome = ours.step(actions)
        assert same(outcome, singles.step(actions))
        endings += outcome[2].sum(), outcome[3].sum()
        if autoreset_mode is AutoresetMode.DISABLED and (over := outcome[2] | outcome[3]).any():
            observations, info = ours.reset(options={"reset_mask": over})
            expected, expected_info = singles.reset(options={"reset_mask": over})
            assert same(observations, expected)
            assert all(same(info[key][over], expected_info[key][over]) for key in expected_info)
    return endings


@pytest.mark.parametrize("autoreset_mode", AutoresetMode)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("env_id", IDS)
def test_it_equals_single_environments(env_id, mode, autoreset_mode):
    assert compare_with_singles(env_id, autoreset_mode, mode=mode, max_episode_steps=45).any()


@pytest.mark.parametrize("autoreset_mode", AutoresetMode)
def test_it_equals_single_environments_under_the_other_keywords(autoreset_mode):
    keywords = {"mode": "decisions", "reward": "win", "split": "test", "winnable_only": True}
    assert compare_with_singles("Trigon-v0", autoreset_mode, max_episode_steps=2, **keywords).all()


@pytest.mark.parametrize("autoreset_mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("threads", [2, 3, 16])
def test_results_do_not_depend_on_threads(threads, autoreset_mode):
    keywords = {"game": "klondike_draw3", "mode": "decisions", "autoreset_mode": autoreset_mode}
    envs = [TrigonVectorEnv(700, threads=count, **keywords) for count in (1, threads)]
    first, second = (env.reset(seed=0) for env in envs)
    assert same(first, second)
    assert all(same(*pair) for pair in play_together(envs, first[1]["action_mask"], 20))


def test_a_game_does_not_depend_on_how_many_others_there_are():
    few, many = (TrigonVectorEnv(count).reset(seed=9)[0] for count in (3, 200))
    assert same(few, many[:3])


@pytest.mark.parametrize(
    "deals", [[5, 6, 7, 8], range(5, 9), np.arange(5, 9), np.arange(5, 9, dtype=np.uint8)]
)
def test_reset_takes_one_deal_a_game(deals):
    env = TrigonVectorEnv(4, "saratoga")
    observations, info = env.reset(options={"deal": deals})
    assert info["deal"].tolist() == [5, 6, 7, 8]
    assert same(env.reset(options={"layout": list(map(deal_layout, deals))})[0], observations)


def test_a_partial_reset_leaves_the_other_games_and_their_deals_to_come():
    env, twin, rows = started(), started(), np.array([True, False, False, True])
    layouts = [deal_layout(1)] * 4
    _, info = env.reset(seed=8, options={"reset_mask": rows, "layout": layouts})
    assert same(info["deal"] == -1, rows)
    assert same(env.step([0] * 4)[0][~rows], twin.step([0] * 4)[0][~rows])
    assert same(env.reset()[1]["deal"] == twin.reset()[1]["deal"], ~rows)


def test_arrays_belong_to_the_caller():
    env, twin = (started(mode="decisions", autoreset_mode="SameStep") for _ in range(2))
    steps = list(play_together([env, twin], env.action_masks(), 20))
    replay = started(mode="decisions", autoreset_mode="SameStep")
    for (kept, _), (fresh,) in zip(
        steps, play_together([replay], replay.action_masks(), 20), strict=True
    ):
        assert same(kept, fresh)
        fresh[0][:] = 255


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([0, 0, 0, 105], "the action of game 3 must be from 0 to 104"),
        ([0, -1, 0, 0], "the action of game 1"),
        (np.array([0, 0, 2**63, 0], np.uint64), "the action of game 2"),
        ([0, 0, 0, 2**70], "must be whole numbers"),
        ([0.0] * 4, "must be whole numbers"),
        ([False] * 4, "must be whole numbers"),
        (None, "must be whole numbers"),
        (0, r"the shape \(4,\)"),
        ([0] * 3, r"the shape \(4,\)"),
        ([[0]] * 4, r"the shape \(4,\)"),
        ([0, 0, 0, 13], "KC>F is not legal in game 3"),
    ],
)
def test_bad_actions_are_refused_before_any_game_moves(actions, cause):
    env, twin = started(illegal="raise"), started()
    with pytest.raises((TypeError, ValueError), match=cause):
        env.step(actions)
    assert same(env.step([0] * 4), twin.step([0] * 4))


@pytest.mark.parametrize("dtype", ["u1", "i4", ">i8", "u8"])
def test_any_array_of_integers_holds_actions(dtype):
    strided_and_read_only = np.broadcast_to(np.zeros(1, dtype), 4)
    assert same(started().step(strided_and_read_only), started().step([0] * 4))


def test_nothing_works_before_every_game_is_reset():
    env = TrigonVectorEnv(2)
    some = {"reset_mask": np.array([True, False])}
    for call in (lambda: env.step([0, 0]), env.action_masks, lambda: env.reset(options=some)):
        with pytest.raises(ResetNeeded, match="no games yet"):
            call()


def test_without_autoreset_a_step_after_the_end_is_refused():
    env = started(autoreset_mode="Disabled", max_episode_steps=1)
    env.step([0] * 4)
    with pytest.raises(ResetNeeded, match="game 0 is over"):
        env.step([0] * 4)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"seed": [1, 2]}, "one value for each of the 4 games"),
        ({"seed": [1, 2, 3, -4]}, "seed must be from 0"),
        ({"seed": -1}, "seed must be from 0"),
        ({"options": {"deal": [7]}}, "one value for each of the 4 games"),
        ({"options": {"deal": range(10**30)}}, "one value for each of the 4 games"),
        ({"options": {"layout": [deal_layout(0)]}}, "one value for each of the 4 games"),
        ({"options": {"deal": np.array([0, 1, 2, -2])}}, "deal must be from 0"),
        ({"options": {"deal": np.full(4, 2**63, np.uint64)}}, "deal must be from 0"),
        ({"options": {"deal": np.zeros((4, 2), np.int64)}}, "deal must be a whole number"),
        ({"options": {"deal": np.zeros(4)}}, "deal must be a whole number"),
        ({"options": {"deal": [1, None, 2, 3], "pysol": 1}}, "not deal and pysol"),
        ({"options": {"reset_mask": [1, 0, 0, 1]}}, "reset_mask must be 4 bools"),
        ({"options": {"reset_mask": [True]}}, "reset_mask must be 4 bools"),
    ],
)
def test_a_bad_reset_is_named_and_changes_nothing(keywords, cause):
    env, twin = started(), started()
    with pytest.raises((TypeError, ValueError), match=cause):
        env.reset(**{"seed": 5} | keywords)
    assert same(env.step([0] * 4), twin.step([0] * 4))
    assert same(env.reset(), twin.reset())


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        *(("num_envs", value) for value in (0, MAX_ENVS + 1, 10**12, 2.0)),
        *(("threads", value) for value in (0, MAX_THREADS + 1, None)),
        *(("max_episode_steps", value) for value in (0, -2, 1.5, -1.0)),
        ("autoreset_mode", "never"),
    ],
)
def test_a_value_past_its_limit_is_refused(keyword, value):
    with pytest.raises((TypeError, ValueError), match=keyword):
        TrigonVectorEnv(**{keyword: value})
