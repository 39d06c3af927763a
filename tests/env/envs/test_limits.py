"""What cuts an episode off: the step limit, and masked actions running."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from tests.env.playing import same
from trigon_env import TASKS, TrigonEnv, TrigonVectorEnv

MAKERS = {
    "single": gym.make,
    "from JSON": lambda *given, **more: gym.make(through_json(gym.make(*given, **more).spec)),
    "compiled": gym.make_vec,
    "compiled from JSON": lambda *given, **more: gym.make_vec(
        through_json(gym.make_vec(*given, **more).spec)
    ),
    "sync": lambda name, **keywords: gym.make_vec(name, 1, "sync", **keywords),
    "constructor": lambda name, **keywords: TrigonVectorEnv(
        1, name if name in TASKS else "klondike", **keywords
    ),
}


def through_json(spec):
    return EnvSpec.from_json(spec.to_json())


def masked_steps_until_cut_off(env, most=1100):
    masked = env.reset(seed=0)[1]["action_mask"].argmin(axis=-1)
    return next((step for step in range(1, most) if np.any(env.step(masked)[3])), None)


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("limit", [None, 1000, 1050, -1])
@pytest.mark.parametrize("mode", ["full", "decisions", "useful", "onward"])
def test_only_modes_that_may_go_on_for_ever_have_a_limit_by_default(mode, limit, maker):
    keywords = {} if limit is None else {"max_episode_steps": limit}
    env = MAKERS[maker]("Klondike-v0", mode=mode, max_masked_steps=-1, **keywords)
    expected = {None: 1000 if mode in ("full", "decisions") else None, -1: None}.get(limit, limit)
    assert masked_steps_until_cut_off(env) == expected
    assert gym.spec("Klondike-v0").max_episode_steps == 1000
    if maker == "single" or (maker == "compiled" and limit is None):
        assert env.spec.max_episode_steps == expected


def test_another_process_lifts_the_limit_too():
    envs = gym.make_vec("Klondike-v0", 1, "async", mode="onward")
    assert envs.get_attr("spec")[0].max_episode_steps is None
    envs.close()


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    ("name", "keywords", "steps"),
    [
        *((task, {}, 50) for task in TASKS),
        (TASKS[1], {"mode": "full"}, 50),
        (TASKS[1], {"max_masked_steps": 3}, 3),
        ("Klondike-v0", {"mode": "useful"}, 50),
        ("Klondike-v0", {"mode": "onward"}, 50),
        ("Klondike-v0", {}, 1000),
    ],
)
def test_masked_actions_cut_off_a_game_that_has_no_other_limit(name, keywords, steps, maker):
    env = MAKERS[maker](name, **keywords)
    assert [masked_steps_until_cut_off(env) for _ in "12"] == [steps] * 2


@pytest.mark.parametrize("maker", ["single", "compiled"])
def test_a_legal_action_starts_the_count_again(maker):
    env = MAKERS[maker]("Patience/Vegas-v0")
    info = env.reset(seed=0)[1]
    for _ in range(3):
        masks = info["action_mask"]
        assert not any(np.any(env.step(masks.argmin(axis=-1))[3]) for _ in range(49))
        *_, truncated, info = env.step(masks.argmax(axis=-1))
        assert not np.any(truncated)


class LooksAhead(gym.ObservationWrapper):
    def observation(self, observation):
        game = self.unwrapped
        saved = game.save_position()
        for action in (game.action_masks().argmin(), game.action_masks().argmax()):
            game.step(action)
            game.restore_position(saved)
        return observation


def test_a_look_ahead_leaves_no_trace():
    bare, looking = gym.make("Patience/Vegas-v0"), LooksAhead(gym.make("Patience/Vegas-v0"))
    assert masked_steps_until_cut_off(looking) == masked_steps_until_cut_off(bare) == 50
    for _ in range(10):
        action = bare.unwrapped.action_masks().argmax()
        assert same(bare.step(action), looking.step(action))
    assert same(bare.unwrapped.in_play.to_arrays(), looking.unwrapped.in_play.to_arrays())


def test_the_counts_are_no_part_of_a_saved_position():
    env = TrigonEnv("Patience/Vegas-v0")
    masked = env.reset(seed=0)[1]["action_mask"].argmin()
    saved = env.save_position()
    env.step(masked)
    assert env.save_position() == saved == copy.copy(saved)
    assert pickle.dumps(saved).count(b"trigon_env") == 0


@pytest.mark.parametrize("limit", [0, -2, 1.5, True])
def test_a_limit_is_a_whole_number(limit):
    with pytest.raises((TypeError, ValueError), match="max_masked_steps"):
        TrigonEnv(max_masked_steps=limit)
