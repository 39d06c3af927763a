"""What CartPole and SyncVectorEnv do, and so what Gymnasium's users expect of ours."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from tests.env.playing import play_together, same
from tests.optional import require
from trigon_env import Rules, TrigonEnv, deal_layout

MAKERS = {
    "CartPole": lambda **keywords: gym.make("CartPole-v1", **keywords),
    "single": lambda **keywords: gym.make("Trigon-v0", **keywords),
    "vector": lambda **keywords: gym.make_vec("Trigon-v0", 3, **keywords),
}
each_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def both(**keywords):
    """Ours and Gymnasium's, on the same deals."""
    pair = [gym.make_vec("Klondike-v0", 3, kind, **keywords) for kind in (None, "sync")]
    for envs in pair:
        envs.reset(seed=[1, 2, 3])
    return pair


@each_kind
@pytest.mark.parametrize("seed", [None, 3, 2**200])
def test_np_random_seed_gives_the_same_games_again(make, seed):
    env = make()
    games = [env.reset(seed=seed), env.reset()]
    assert seed in (None, env.np_random_seed)
    assert same([env.reset(seed=env.np_random_seed), env.reset()], games)


@each_kind
def test_a_generator_of_the_users_decides_the_games(make):
    env, games = make(), []
    for seed in (0, 1, 0):
        env.np_random = np.random.default_rng(seed)
        games.append([env.reset(), env.reset()])
    assert same(games[0], games[2]) and not same(games[0], games[1])
    assert env.np_random_seed == -1


@each_kind
@pytest.mark.parametrize("options", [{}, {"minari_autoseed": False}, {"level": 2, 7: None}])
def test_options_for_others_are_passed_over(make, options):
    assert same(make().reset(seed=0, options=options), make().reset(seed=0))


@each_kind
def test_render_without_a_mode_warns(make):
    env = make().unwrapped
    env.reset()
    with pytest.warns(UserWarning, match="render"):
        assert env.render() in (None, (None,) * 3)


def test_the_render_mode_and_metadata_are_each_environments_own_to_change():
    env = TrigonEnv()
    env.reset(seed=0)
    env.render_mode, env.metadata["render_fps"] = "ansi", 60
    assert "trigon" in env.render()
    assert TrigonEnv().metadata["render_fps"] == 4


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("game", ["klondike,draw=2", Rules(draw=2), Rules(build="any", passes=2)])
def test_a_spec_survives_json(make, game):
    env = make("Trigon-v0", game=game, observation="planes", deals=[4, 5], split="test")
    again = make(EnvSpec.from_json(env.spec.to_json()))
    assert again.unwrapped.rules == env.unwrapped.rules
    assert same(again.reset(seed=0), env.reset(seed=0))


def test_ours_has_the_public_names_of_gymnasiums_vector_environment():
    ours, theirs = both()
    about_separate_objects = {"envs", "env_fns", "copy", "observation_mode"}
    names = {name for name in dir(theirs) if name[0] != "_"} - about_separate_objects
    assert [name for name in names if not hasattr(ours, name)] == []
    for name in (
        "autoreset_mode",
        "np_random_seed",
        "observation_space",
        "action_space",
        "metadata",
    ):
        assert getattr(ours, name) == getattr(theirs, name)


def test_one_option_serves_every_game_and_a_partial_reset_marks_its_games():
    ours, theirs = both()
    for options in ({"deal": 7}, {"pysol": 7}, {"layout": deal_layout(7)}):
        assert same(ours.reset(options=options), theirs.reset(options=options))
    chosen = np.array([True, False, True])
    results = [envs.reset(options={"reset_mask": chosen, "deal": 1}) for envs in (ours, theirs)]
    assert same(*((shown, info["_deal"], info["deal"][chosen]) for shown, info in results))


@pytest.mark.parametrize("mode", ["full", "decisions"])
def test_call_get_attr_and_set_attr_work_game_by_game(mode):
    ours, theirs = both(render_mode="ansi", mode=mode)
    list(play_together([ours, theirs], ours.action_masks(), 4))
    for envs in (ours, theirs):
        envs.set_attr("level", [4, 5, 6])
    assert ours.render() == theirs.render()
    for name in ("action_masks", "layout", "level", "rules", "mode", "action_space", "render"):
        assert same(ours.get_attr(name), theirs.get_attr(name))
    assert [game.layout() for game in ours.get_attr("unwrapped")] == [*theirs.call("layout")]
    for call in [("action_name", 1), ("reshuffle_unseen", 5), ("layout",), ("reset",)]:
        assert same(ours.call(*call), theirs.call(*call))
    assert all(same(*pair) for pair in play_together([ours, theirs], ours.action_masks(), 4))
    with pytest.raises(AttributeError, match="wings"):
        ours.get_attr("wings")
    with pytest.raises(AttributeError, match="cannot set mode"):
        ours.set_attr("mode", "full")


@pytest.mark.slow
@pytest.mark.parametrize("autoreset_mode", [AutoresetMode.SAME_STEP, AutoresetMode.DISABLED])
@pytest.mark.ci_only
def test_torchrl_steps_ours_as_it_does_gymnasiums(autoreset_mode):
    require("torchrl")
    from tensordict.nn import TensorDictModule
    from torchrl.envs import GymWrapper

    keywords = {"max_episode_steps": 3, "deals": [5], "split": "test"}
    ours = gym.make_vec("Trigon-v0", 2, autoreset_mode=autoreset_mode, **keywords)
    makers = [lambda: gym.make("Trigon-v0", **keywords)] * 2
    rollouts = []
    for envs in (ours, SyncVectorEnv(makers, autoreset_mode=autoreset_mode)):
        wrapped = GymWrapper(envs, categorical_action_encoding=True)
        draw = TensorDictModule(wrapped.action_spec.zero, in_keys=[], out_keys=["action"])
        steps = wrapped.rollout(7, draw, break_when_any_done=False)
        rollouts.append([steps["observation"], steps["next", "observation"], steps["next", "done"]])
    assert same(*rollouts)
