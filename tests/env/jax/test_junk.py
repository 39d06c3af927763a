"""Any bytes are a state, and any number is an action. CI repeats this with bounds checking."""

import numpy as np
import pytest

jax = pytest.importorskip("jax")

from tests.env.jax.playing import first_states, random_actions, same  # noqa: E402
from trigon_env.jax import make  # noqa: E402

GAMES = 64
IDS = ["Patience/Mixes-v0", "Trigon-v0"]


def in_mid_game(env):
    states, generator = first_states(env, GAMES), np.random.default_rng(0)
    for _ in range(6):
        states = env.step(states, random_actions(states, generator))
    return states


def damaged(records):
    """Every bit of a record flipped in turn, and seeded junk of other kinds."""
    generator, size = np.random.default_rng(0), records.shape[1]
    others, places = np.roll(records, 1, axis=0), np.arange(size)
    junk = np.concatenate(
        [
            records[0] ^ np.packbits(np.eye(8 * size, dtype=bool), axis=1),
            np.zeros_like(records),
            np.full_like(records, 255),
            generator.integers(256, size=records.shape, dtype=np.uint8),
            np.where(generator.random(records.shape) < 0.5, records, others),
            np.where(places < generator.integers(1, size, (GAMES, 1)), records, others),
            generator.permuted(records.view(np.uint64), axis=1).view(np.uint8),
            records[:, ::-1],
            records + others,
            records // 2 + others // 2,
            records.astype(bool),
        ]
    )
    whole = set(map(bytes, records))
    return junk[[bytes(record) not in whole for record in junk]]


@pytest.mark.parametrize("name", IDS)
def test_junk_is_a_finished_game(name):
    env = make(name)
    states = in_mid_game(env)
    junk = states._replace(record=damaged(np.asarray(states.record)))
    actions = np.random.default_rng(0).integers(-5, 320, len(junk.record))
    for after in (junk, env.reshuffle(junk, jax.random.key(0)), env.step(junk, actions)):
        after = env.step(after, actions)
        assert after.terminated.all() and not after.won.any() and not after.reward.any()
        assert after.action_mask[:, 0].all() and not after.action_mask[:, 1:].any()
        assert np.array(after.observation[-1]) in env.observation_space


@pytest.mark.parametrize("name", IDS)
def test_with_autoreset_a_new_game_follows_junk(name):
    env = make(name, autoreset=True)
    zeros = jax.tree.map(np.zeros_like, first_states(env, GAMES))
    states = env.step(zeros, np.zeros(GAMES, int))
    assert states.terminated.all() and not states.reward.any()
    assert not env.step(states, states.action_mask.argmax(axis=1)).terminated.any()


def test_a_state_of_other_rules_or_another_mode_is_a_finished_game():
    wide = make("ThumbAndPouch-v0", mode="useful")
    states, actions = first_states(wide, GAMES), np.zeros(GAMES, int)
    assert not wide.step(states, actions).terminated.any()
    for env in (make("Trigon-v0", mode="useful"), make("ThumbAndPouch-v0")):
        assert env.step(states, actions).terminated.all()


def test_a_state_survives_a_cast_and_a_change_of_rows():
    env = make(IDS[0])
    states = in_mid_game(env)
    actions = np.asarray(states.action_mask).argmax(axis=1)
    expected = env.step(states, actions)
    for dtype in ("float32", "bfloat16", "int32", "int8"):
        cast = jax.tree.map(lambda leaf, dtype=dtype: leaf.astype(dtype), states)
        assert same(env.step(cast, actions), expected)
    after = env.step(states._replace(record=states.record[::-1]), actions[::-1])
    assert same([leaf[::-1] for leaf in after], expected)


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.uint32, np.int64])
def test_a_number_that_is_no_action_changes_nothing(name, dtype):
    env, limits = make(name), np.iinfo(dtype)
    states = first_states(env, 8)
    numbers = [limits.min, limits.max, -1, -52, env.action_space.n, 2**16, 2**32, 2**32 + 1]
    numbers = [
        n for n in numbers if limits.min <= n <= limits.max and not 0 <= n < env.action_space.n
    ]
    jax.config.update("jax_enable_x64", dtype == np.int64)
    try:
        after = env.step(states, np.resize(np.array(numbers, dtype), 8))
    finally:
        jax.config.update("jax_enable_x64", False)
    assert same(after[1:], states[1:])


def test_a_game_of_nothing_but_junk_actions_is_cut_off():
    env = make(IDS[0])
    states = first_states(env, 2)
    for _ in range(50):
        assert not states.truncated.any()
        states = env.step(states, np.array([-1, 313]))
    assert states.truncated.all() and not states.terminated.any()
    assert same(env.step(states, states.action_mask.argmax(axis=1)), states)
