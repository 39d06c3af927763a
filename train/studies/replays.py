"""The work that the benchmark times.

Each path first records random legal play and is then timed replaying it, so no side pays for
choosing its actions. Observation and legal actions are produced on every step.
"""

import random
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from trigon_env import GAMES, TASKS, TrigonEnv, TrigonVectorEnv
from trigon_env.solver.verdicts import numbered_decks, solve_decks

Replay = Callable[[], int]  # Does the work again, and returns the number of steps.
VectorEnv: TypeAlias = "gym.vector.VectorEnv[Any, Any, Any]"

_LONGEST_GAME = 1000
_STEPS_BETWEEN_VALUES = 5  # So that the positions come from all stages of a game.


def open_spiel(steps: int) -> Replay:
    """Its chance nodes count as steps too, which favours it."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, chance = pyspiel.load_game("solitaire"), random.Random(0)
    observation = make_observation(game)
    games: list[list[int]] = []
    while sum(map(len, games)) < steps:
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(chance.choice(state.legal_actions()))
        games.append(state.history())

    def replay() -> int:
        for actions in games:
            state = game.new_initial_state()
            for action in actions:
                observation.set_from(state, 0)
                state.legal_actions()
                state.apply_action(action)
        return sum(map(len, games))

    return replay


def single(game: str, steps: int) -> Replay:
    env, chance = TrigonEnv(game), random.Random(0)
    games: list[list[int]] = []
    while sum(map(len, games)) < steps:
        _, info = env.reset(options={"deal": len(games)})
        games.append([])
        over = False
        while not over and len(games[-1]) < _LONGEST_GAME:
            games[-1].append(chance.choice(np.flatnonzero(info["action_mask"]).tolist()))
            _, _, over, _, info = env.step(games[-1][-1])

    def replay() -> int:
        for deal, actions in enumerate(games):
            env.reset(options={"deal": deal})
            for action in actions:
                env.step(action)
        return sum(map(len, games))

    return replay


def vector(game: str, games: int, steps: int, **keywords: Any) -> Replay:
    """Of a game or a task. Only the agent's steps count, not those that start the next game."""
    envs = (
        gym.make_vec(game, games, **keywords)
        if game in TASKS
        else TrigonVectorEnv(games, game, **keywords)
    )
    generator, actions = np.random.default_rng(0), []
    _, info = envs.reset(seed=0)
    agents_steps, ended = 0, np.zeros(envs.num_envs, bool)
    for _ in range(steps):
        actions.append(_random_actions(info["action_mask"], generator))
        agents_steps += int(np.sum(~ended))
        _, _, terminated, truncated, info = envs.step(actions[-1])
        ended = terminated | truncated
    return _replay_of(envs, actions, agents_steps)


def jax_scan(task: str, games: int, steps: int, **keywords: Any) -> Replay:
    from trigon_env.jax import make

    return _scan_of(make(task, autoreset=True, **keywords), "action_mask", games, steps)


def pgx_2048(games: int, steps: int) -> Replay:
    """Another game, with 4 actions and 16 cells. No game starts anew, which favours it."""
    import jax
    import pgx

    env, key = pgx.make("2048"), jax.random.key(0)
    pure = SimpleNamespace(init=env.init, step=partial(env.step, key=key))
    return _scan_of(pure, "legal_action_mask", games, steps)


def _scan_of(env: Any, mask: str, games: int, steps: int) -> Replay:
    import jax

    def scan(states: Any, actions: Any) -> Any:
        return jax.lax.scan(lambda states, each: (step(states, each), None), states, actions)[0]

    step, generator, actions = jax.jit(jax.vmap(env.step)), np.random.default_rng(0), []
    first = states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    for _ in range(steps):
        actions.append(_random_actions(np.asarray(getattr(states, mask)), generator))
        states = step(states, actions[-1])
    plan = jax.device_put(np.stack(actions))
    program = jax.jit(scan).lower(first, plan).compile()

    def replay() -> int:
        jax.tree.leaves(program(first, plan))[0].block_until_ready()
        return games * steps

    return replay


def _random_actions(masks: Any, generator: np.random.Generator) -> Any:
    rows, actions = np.divmod(np.flatnonzero(masks != 0), masks.shape[1])
    counts = np.bincount(rows)
    return actions[counts.cumsum() - 1 - generator.integers(counts)]


def positions(game: str, games: int, steps: int) -> Replay:
    """Copy, reshuffle, step and show, as a planner does, from positions in the middle of play."""
    envs = TrigonVectorEnv(games, game, mode="decisions")
    generator = np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    for _ in range(10):
        info = envs.step(_random_actions(info["action_mask"], generator))[4]
    roots = envs.positions()
    rows, actions = np.arange(games), _random_actions(roots.masks(), generator)

    def replay(steps: int = steps) -> int:
        for seed in range(steps):
            batch = roots[rows]
            batch.reshuffle(seed)
            batch.step(actions)
            batch.observations()
            batch.masks()
        return steps * games

    replay(1)  # Loads the kernels.
    return replay


def values(game: str, games: int, steps: int) -> Replay:
    """Positions whose every action the expert's network judges, from random play in useful mode."""
    from trigon_agents import load

    envs, generator = TrigonVectorEnv(games, game, mode="useful"), np.random.default_rng(0)
    expert: Any = load("expert", game, budget=0)
    observations, info = envs.reset(seed=0)
    batches = []
    for _ in range(steps * _STEPS_BETWEEN_VALUES):
        batches.append((observations, info["action_mask"]))
        observations, _, _, _, info = envs.step(_random_actions(info["action_mask"], generator))
    batches = batches[::_STEPS_BETWEEN_VALUES]

    def replay() -> int:
        return sum(len(expert.values(*batch)) for batch in batches)

    expert.values(*batches[0])  # Loads the kernels.
    return replay


def cart_pole(games: int, steps: int) -> Replay:
    envs = gym.make_vec("CartPole-v1", games, vectorization_mode="vector_entry_point")
    actions = np.random.default_rng(0).integers(2, size=(steps, games))
    return _replay_of(envs, list(actions), actions.size)


def _replay_of(envs: VectorEnv, actions: list[Any], steps: int) -> Replay:
    def replay() -> int:
        envs.reset(seed=0)
        for each in actions:
            envs.step(each)
        return steps

    return replay


def solver(steps: int) -> Replay:
    def replay() -> int:
        return len(solve_decks(GAMES["trigon"], numbered_decks(0, steps))[0])

    replay()  # Loads the kernels.
    return replay
