"""The pure functions play as the Gymnasium environments do, under every transformation."""

import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

jax = pytest.importorskip("jax")

import trigon_env.jax  # noqa: E402
from tests.env.jax.playing import first_states, random_actions, same  # noqa: E402
from trigon_env import TASKS, Positions  # noqa: E402
from trigon_env.envs.options import SPLITS  # noqa: E402
from trigon_env.envs.tasks import TRAINING_MIXES  # noqa: E402
from trigon_env.jax import make, xla  # noqa: E402
from trigon_env.jax.seals import SEALED  # noqa: E402

KLONDIKE, MIXES = "Patience/Klondike-v0", "Patience/Mixes-v0"
GAMES = 48


@pytest.fixture(scope="module")
def klondike():
    return make(KLONDIKE)


def episodes_of(states):
    return np.array(states.record).view(SEALED)["episode"][..., 0]


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *((task, {}) for task in TASKS),
        (MIXES, {"dtype": "uint8", "max_masked_steps": 3}),
        ("trigon_env:Trigon-v0", {"max_episode_steps": 30}),
        ("Trigon-v0", {"mode": "decisions", "observation": "planes", "winnable_only": True}),
        ("Chinaman-v0", {"mode": "useful", "reward": "win", "deals": [5, 6], "split": "test"}),
    ],
)
def test_steps_and_new_deals_equal_the_vector_environments(name, keywords):
    env = make(name, autoreset=True, **keywords)
    envs = gym.make_vec(name, GAMES, autoreset_mode="SameStep", **keywords)
    observations, info = envs.reset(seed=0)
    states, generator, endings = env.state_of(envs.positions()), np.random.default_rng(0), 0
    for _ in range(150):
        np.testing.assert_array_equal(states.observation, observations, strict=True)
        assert np.array_equal(states.action_mask, info["action_mask"])
        actions = random_actions(states, generator)
        actions[:2] = generator.integers(env.action_space.n, size=2)  # Nearly always masked.
        observations, rewards, terminated, truncated, info = envs.step(actions)
        states = env.step(states, actions)
        won = info["final_info"]["is_success"] if "final_info" in info else np.zeros(GAMES)
        assert np.array_equal(states.reward, rewards.astype(np.float32))
        assert np.array_equal(states.terminated, terminated)
        assert np.array_equal(states.truncated, truncated)
        assert np.array_equal(states.won, won)
        endings += (terminated | truncated).sum()
    assert endings >= GAMES / 2


def test_a_finished_game_stays_as_it_is_and_pays_once(klondike):
    states, generator, paid = first_states(klondike, GAMES), np.random.default_rng(0), 0
    for _ in range(300):
        states = klondike.step(states, random_actions(states, generator))
        paid += states.reward
    assert states.terminated.all() and states.won.any()
    assert np.array_equal(paid, states.won)
    assert same(klondike.step(states, np.zeros(GAMES, int)), states)


def test_jit_scan_and_nested_vmaps_give_what_single_steps_do(klondike):
    def play(key, choice):
        def turn(state, key):
            action = (state.action_mask.cumsum() == 1 + choice % state.action_mask.sum()).argmax()
            return klondike.step(klondike.reshuffle(state, key), action), None

        return jax.lax.scan(turn, klondike.init(key), jax.random.split(key, 5))[0]

    keys, choices = jax.random.split(jax.random.key(0), 3), np.arange(2)
    together = jax.jit(jax.vmap(jax.vmap(play, (None, 0)), (0, None)))(keys, choices)
    alone = jax.jit(play)
    for place in np.ndindex(3, 2):
        one = jax.tree.map(lambda leaf, place=place: leaf[place], together)
        assert same(one, alone(keys[place[0]], choices[place[1]]))
    assert len(np.unique(together.observation.reshape(6, -1), axis=0)) == 6


def test_a_step_leaves_its_state_as_it_was_and_needs_only_the_record(klondike):
    states = first_states(klondike, 4)
    before, actions = jax.tree.map(np.array, states), states.action_mask.argmax(axis=1)
    after = klondike.step(states, actions)
    assert same(states, before) and not same(after, before)
    assert same(klondike.step(states._replace(observation=None), actions), after)


@pytest.mark.parametrize("keywords", [{"dtype": "uint8"}, {"observation": "compact"}])
def test_the_callback_of_other_devices_gives_what_the_ffi_does(keywords, monkeypatch):
    def play(env):
        def game(key):
            def turn(state, _):
                return (state := env.step(state, state.action_mask.argmax())), state

            return jax.lax.scan(turn, env.reshuffle(env.init(key), key), length=40)[1]

        program = jax.jit(jax.vmap(jax.vmap(game))).trace(keys)
        return program, program.lower().compile()(keys)

    keys = jax.random.split(jax.random.key(0), (2, 3))
    program, by_ffi = play(make(MIXES, autoreset=True, **keywords))
    assert xla.TARGET in program.lower().as_text() and "callback" not in program.lower().as_text()
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *given, cpu, default: default(*given))
    program, by_callback = play(make(MIXES, autoreset=True, **keywords))
    assert xla.TARGET not in program.lower().as_text()
    assert same(by_callback, by_ffi) and by_ffi.terminated.any()


@pytest.mark.parametrize("split", SPLITS)
def test_init_deals_from_its_split_the_deal_that_gymnasium_does(split):
    states = first_states(make(MIXES, split=split), GAMES)
    deals = episodes_of(states)["deal"]
    assert len(set(deals)) == GAMES and all(deal in SPLITS[split] for deal in deals.tolist())
    observations, _ = gym.make_vec(MIXES, GAMES, split=split).reset(options={"deal": deals})
    assert np.array_equal(states.observation, observations)


def test_a_state_from_elsewhere_is_followed_by_a_deal_of_this_split_and_its_mixes():
    env, envs = (
        make(MIXES, autoreset=True, max_episode_steps=1),
        gym.make_vec(MIXES, 8, split="test"),
    )
    observations, _ = envs.reset(seed=0)
    states = env.state_of(Positions.from_observations(observations, MIXES))
    assert np.array_equal(states.observation, observations)
    episodes = episodes_of(env.step(states, np.zeros(8, int)))
    assert len(set(episodes["deal"])) == 8 and episodes["deal"].min() >= SPLITS["train"].start
    assert np.array_equal(episodes["mix"], episodes["deal"] % len(TRAINING_MIXES))


def test_a_reshuffle_owes_nothing_to_the_true_cards(klondike):
    envs, generator = gym.make_vec(KLONDIKE, GAMES), np.random.default_rng(0)
    envs.reset(seed=0)
    true, other = envs.positions(), envs.positions()
    other.reshuffle(1)
    other.in_play.episodes["stream"] += 1
    states, others = klondike.state_of(true), klondike.state_of(other)
    key, other_key = jax.random.split(jax.random.key(0))
    shuffled = klondike.reshuffle(states, key)
    assert same(shuffled, klondike.reshuffle(others, key))
    assert same(shuffled[1:], states[1:])

    worlds = [states, shuffled, klondike.reshuffle(states, other_key)]
    for _ in range(30):
        worlds = [klondike.step(world, random_actions(world, generator)) for world in worlds]
    for world in worlds:  # It refuses what is not 52 cards.
        Positions.from_observations(world.observation, KLONDIKE)
    decks = np.concatenate([episodes_of(world)["position"]["deck"][:, 1] for world in worlds])
    assert (decks[:GAMES] == decks[GAMES : 2 * GAMES]).mean() < 0.2
    assert (decks[-GAMES:] == decks[GAMES : 2 * GAMES]).mean() < 0.2


def test_the_state_of_a_finished_position_is_finished(klondike):
    envs = gym.make_vec(KLONDIKE, 8)
    envs.reset(seed=0)
    positions = envs.positions()
    while not positions.over().all():
        positions.step(positions.masks().argmax(axis=1))
    for batch in (positions, Positions.from_observations(positions.observations(), KLONDIKE)):
        states = klondike.step(klondike.state_of(batch), np.zeros(8, int))
        assert klondike.state_of(batch).terminated.all() and not states.reward.any()
        assert np.array_equal(states.won, positions.foundation() == 52)
    assert klondike.step(klondike.state_of(positions[:0]), np.zeros(0, int)).won.shape == (0,)


def test_what_cannot_be_played_is_refused_with_the_cause(klondike):
    state = klondike.init(jax.random.PRNGKey(0))
    vegas, full = gym.make_vec("Patience/Vegas-v0", 1), gym.make_vec("Klondike-v0", 1)
    vegas.reset(), full.reset()
    for call, cause in [
        (lambda: make("CartPole-v1"), "not an id of trigon-env"),
        (lambda: make(KLONDIKE, illegal="raise"), "unknown keyword 'illegal'"),
        (lambda: make(KLONDIKE, auto_reset=True), "did you mean 'autoreset'"),
        (lambda: make(KLONDIKE, autoreset="no"), "true or false"),
        (lambda: klondike.step(state, 1.0), "whole number"),
        (lambda: klondike.step(state, np.zeros(2, int)), r"shape \(\), not \(2,\)"),
        (lambda: klondike.step(state._replace(record=state.observation), 0), "a state's record"),
        (lambda: klondike.step(state.observation, 0), "state must be"),
        (lambda: klondike.state_of(state), "must be a trigon_env.Positions"),
        (lambda: klondike.state_of(vegas.positions()), "not of klondike"),
        (lambda: klondike.state_of(full.positions()), "in full mode"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            call()


def test_an_unknown_ffi_is_refused(tmp_path, monkeypatch):
    header = tmp_path / "xla/ffi/api/c_api.h"
    header.parent.mkdir(parents=True)
    header.write_text("#define XLA_FFI_API_MAJOR 1\n#define XLA_FFI_API_MINOR 0\n")
    monkeypatch.setattr(jax.ffi, "include_dir", lambda: str(tmp_path))
    with pytest.raises(RuntimeError, match=r"version 1\.0 of XLA's FFI"):
        trigon_env.jax.make(KLONDIKE)


@pytest.mark.slow
def test_jax_is_imported_only_when_asked_for_and_a_pickle_plays_on_in_a_new_process(klondike):
    state = klondike.init(jax.random.key(0))
    program = (
        "import pickle, sys, trigon_env; assert 'jax' not in sys.modules\n"
        "env, state = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump(env.step(state, state.action_mask.argmax()), sys.stdout.buffer)\n"
        # It must also end cleanly with work under way.
        "import jax; key = jax.random.key(0)\n"
        "jax.lax.fori_loop(0, 10**5, lambda _, state: env.reshuffle(state, key), state)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=pickle.dumps((klondike, state))
    )
    assert same(pickle.loads(printed), klondike.step(state, state.action_mask.argmax()))
