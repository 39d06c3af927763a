import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TransformObservation
from gymnasium.wrappers.vector import DictInfoToList

from trigon_env import GAMES, MaskInObservation
from trigon_env.rules import environment_id

# The key and type of the observation, then those of the mask.
EXPECTED = {
    "torchrl": ("observation", np.float32, "action_mask", np.bool_),
    "tianshou": ("obs", np.uint8, "mask", np.bool_),
    "rllib": ("observations", np.float32, "action_mask", np.float32),
}


@pytest.mark.parametrize("library", EXPECTED)
@pytest.mark.parametrize("game", GAMES)
def test_the_dict_holds_the_plain_observation_and_mask(game, library):
    observation_key, observation_type, mask_key, mask_type = EXPECTED[library]
    plain = gym.make(environment_id(game))
    wrapped = MaskInObservation(gym.make(environment_id(game)), library)
    plain.action_space.seed(0)
    expected, got = plain.reset(seed=0), wrapped.reset(seed=0)
    for _ in range(60):
        observation, mask = got[0][observation_key], got[0][mask_key]
        assert got[0] in wrapped.observation_space
        assert (observation.dtype, mask.dtype) == (observation_type, mask_type)
        np.testing.assert_array_equal(observation, expected[0])
        np.testing.assert_array_equal(mask, expected[-1]["action_mask"])
        np.testing.assert_equal(got[1:], expected[1:])
        if any(expected[2:4]):
            expected, got = plain.reset(), wrapped.reset()
        else:
            action = plain.action_space.sample(mask=expected[-1]["action_mask"])
            expected, got = plain.step(action), wrapped.step(action)


@pytest.mark.filterwarnings("error", "ignore:.*is different from the unwrapped version")
@pytest.mark.parametrize("library", EXPECTED)
def test_gymnasiums_checker_passes(library):
    check_env(MaskInObservation(gym.make("Trigon-v0"), library), skip_render_check=True)


def test_reset_options_reach_the_environment():
    env = MaskInObservation(gym.make("Trigon-v0"), "tianshou")
    assert env.reset(options={"deal": 7})[1]["deal"] == 7


@pytest.mark.parametrize("library", EXPECTED)
def test_editing_the_mask_leaves_the_info_alone(library):
    observation, info = MaskInObservation(gym.make("Trigon-v0"), library).reset(seed=0)
    observation[EXPECTED[library][2]][:] = 0
    assert info["action_mask"].any()


def test_the_spec_rebuilds_the_wrapper():
    env = MaskInObservation(gym.make("Trigon-v0", mode="decisions"), "rllib")
    rebuilt = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert rebuilt.observation_space == env.observation_space
    np.testing.assert_equal(rebuilt.reset(seed=1), env.reset(seed=1))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(clone):
    env = MaskInObservation(gym.make("Trigon-v0"), "torchrl")
    env.reset(seed=2)
    np.testing.assert_equal(clone(env).step(0), env.step(0))


def test_gymnasiums_vector_environment_stacks_the_masks():
    envs = gym.make_vec(
        "Trigon-v0", 3, "sync", wrappers=[lambda env: MaskInObservation(env, "torchrl")]
    )
    observations, info = envs.reset(seed=0)
    assert observations["action_mask"].shape == (3, 105)
    np.testing.assert_array_equal(observations["action_mask"], info["action_mask"])


def test_tianshou_gets_a_transformed_observation_unchanged():
    game = gym.make("Trigon-v0")
    scaled_space = gym.spaces.Box(0, 1, game.observation_space.shape, np.float64)
    scaled = TransformObservation(game, lambda observation: observation / 64, scaled_space)
    observation, _ = MaskInObservation(scaled, "tianshou").reset(seed=0)
    np.testing.assert_array_equal(observation["obs"], game.reset(seed=0)[0] / 64)


def test_an_unknown_library_is_named_with_the_choices():
    with pytest.raises(ValueError, match=r"library 'RLlib'.*torchrl, tianshou, rllib"):
        MaskInObservation(gym.make("Trigon-v0"), "RLlib")


def test_wrapping_twice_is_refused():
    env = MaskInObservation(gym.make("Trigon-v0"), "torchrl")
    with pytest.raises(TypeError, match=r"needs Box observations.*not Dict"):
        MaskInObservation(env, "torchrl")


def test_what_is_no_gymnasium_environment_is_refused():
    with pytest.raises(TypeError, match="or vector environment, not a str"):
        MaskInObservation("Trigon-v0", "torchrl")


@pytest.mark.parametrize("library", EXPECTED)
@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
@pytest.mark.parametrize("compiled", [True, False])
def test_a_vector_environment_shows_what_its_games_would_if_each_were_wrapped(
    compiled, autoreset, library
):
    def one_by_one(**keywords):
        resets = {"autoreset_mode": autoreset}
        return gym.make_vec("Trigon-v0", 3, "sync", resets, mode="useful", **keywords)

    plain = gym.make_vec("Trigon-v0", 3, mode="useful", autoreset_mode=autoreset)
    envs = MaskInObservation(plain if compiled else one_by_one(), library=library)
    each = one_by_one(wrappers=[lambda env: MaskInObservation(env, library)])
    assert isinstance(envs, gym.vector.VectorEnv)
    assert envs.single_observation_space == each.single_observation_space

    seen, _ = envs.reset(seed=[0, 1, 2])
    np.testing.assert_equal(seen, each.reset(seed=[0, 1, 2])[0])
    ended = 0
    for _ in range(12):
        actions = seen[EXPECTED[library][2]].argmax(axis=1)
        (seen, *outcome, info), (*expected, their_info) = envs.step(actions), each.step(actions)
        assert seen in envs.observation_space
        np.testing.assert_equal([seen, *outcome], expected)
        np.testing.assert_equal([*info.get("final_obs", [])], [*their_info.get("final_obs", [])])
        ended += outcome[1].sum()
    assert ended >= 3


@pytest.mark.parametrize("kind", ["vector_entry_point", "sync"])
def test_games_that_a_reset_leaves_alone_keep_their_masks(kind):
    envs = MaskInObservation(gym.make_vec("Trigon-v0", 2, kind), "tianshou")
    before, _ = envs.reset(seed=0)
    after, info = envs.reset(options={"reset_mask": np.array([True, False])})
    np.testing.assert_array_equal(after["mask"], [info["action_mask"][0], before["mask"][1]])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_vector_environment_goes_on_as_the_original_does(clone):
    envs = MaskInObservation(gym.make_vec("Patience/Mixes-v0", 2), "rllib")
    actions = envs.reset(seed=2)[0]["action_mask"].argmax(axis=1)
    np.testing.assert_equal(clone(envs).step(actions), envs.step(actions))


def draw_last(masks):
    masks = masks.astype(np.bool_)
    masks[..., 0] &= ~masks[..., 1:].any(axis=-1)
    return masks


class DrawLast(gym.Wrapper):
    def action_masks(self):
        return draw_last(self.unwrapped.action_masks())


class AllDrawLast(gym.vector.VectorWrapper):
    def action_masks(self):
        return draw_last(self.unwrapped.action_masks())


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.Wrapper(DrawLast(gym.make("Klondike-v0"))),
        lambda: DictInfoToList(AllDrawLast(gym.make_vec("Klondike-v0", 2))),
        lambda: gym.make_vec("Klondike-v0", 2, "sync", wrappers=[DrawLast]),
        lambda: gym.make_vec("Klondike-v0", 2, "async", wrappers=[DrawLast]),
    ],
)
def test_the_mask_is_that_of_the_outermost_action_masks(make):
    env, withheld = MaskInObservation(make(), "tianshou"), 0
    seen, info = env.reset(seed=0)
    for _ in range(10):
        rows = isinstance(info, list)
        own = np.array([each["action_mask"] for each in info]) if rows else info["action_mask"]
        np.testing.assert_array_equal(seen["mask"], draw_last(own))
        withheld += np.sum(seen["mask"] != own)
        seen, *_, info = env.step(seen["mask"].argmax(axis=-1))
    env.close()
    assert withheld


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("list_is_outermost", [True, False])
def test_a_list_of_infos_is_as_from_single_environments(list_is_outermost, autoreset):
    task, wrap = "Patience/Trigon-v0", lambda env: MaskInObservation(env, "torchrl")
    ours = gym.make_vec(task, 3, autoreset_mode=autoreset, mode="useful")
    ours = DictInfoToList(wrap(ours)) if list_is_outermost else wrap(DictInfoToList(ours))
    resets = {"autoreset_mode": autoreset}
    each = DictInfoToList(gym.make_vec(task, 3, "sync", resets, [wrap], mode="useful"))
    outcome, ended = ours.reset(seed=[0, 1, 2]), 0
    np.testing.assert_equal(outcome, each.reset(seed=[0, 1, 2]))
    for _ in range(12):
        actions = outcome[0]["action_mask"].argmax(axis=1)
        np.testing.assert_equal(outcome := ours.step(actions), each.step(actions))
        ended += (over := outcome[2]).sum()
        if autoreset == "Disabled" and over.any():
            outcome = ours.reset(options={"reset_mask": over})
            np.testing.assert_equal(outcome, each.reset(options={"reset_mask": over}))
    assert ended >= 3
