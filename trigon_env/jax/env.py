"""`make`, and the pure functions of the environment that it returns."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from trigon_env.checks import brief, one_of, true_or_false
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import OBSERVATION_SIZE, Array
from trigon_env.envs.episode import DECIDED, GIVEN_DECK, TERMINATED
from trigon_env.envs.positions import Positions, batch_of
from trigon_env.envs.single import TrigonEnv
from trigon_env.envs.tasks import ALL_MIXES, HELD_OUT_MIXES, TRAINING_MIXES
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.jax import kernels, xla
from trigon_env.jax.seals import SEALED, keys_for

# A pure function can neither draw nor raise an error for a masked action.
_KEYWORDS = sorted(
    {*inspect.signature(TrigonEnv).parameters, "max_episode_steps"} - {"render_mode", "illegal"}
)


class State(NamedTuple):
    """One game, or a batch. `step` reads only `record`, so the others may be left as None."""

    record: jax.Array  # Bytes that hold the game, hidden cards included. Not for a policy.
    observation: jax.Array
    action_mask: jax.Array
    reward: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    won: jax.Array


def make(id: str, *, autoreset: bool = False, **keywords: Any) -> "Env":
    """Any id of trigon-env, with the keywords of `gym.make`."""
    for keyword in keywords:
        one_of("keyword", keyword, [*_KEYWORDS, "autoreset"])
    envs = gym.make_vec(id, 1, **keywords)
    if not isinstance(envs, TrigonVectorEnv):
        raise ValueError(f"{brief(id)} is not an id of trigon-env")
    return Env(envs, true_or_false("autoreset", autoreset))


class Env:
    """Get one from `make`. It never changes. See docs/jax.md."""

    def __init__(self, envs: TrigonVectorEnv, autoreset: bool) -> None:
        xla.register()
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space
        self._envs, self._autoreset = envs, autoreset
        self._options = options = envs.in_play.options
        # A planner that was made for training also meets the held-out mixes.
        is_mixes = options.mixes in (TRAINING_MIXES, HELD_OUT_MIXES)
        self._mixes = ALL_MIXES if is_mixes else options.mixes
        self._constants = {
            operation: self._constants_for(operation)
            for operation in (kernels.INIT, kernels.STEP, kernels.RESHUFFLE, kernels.ADOPT)
        }
        self._run: Callable[..., State] = jax.jit(self._on_any_device, static_argnums=0)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has its own handler to register."""
        return type(self), (self._envs, self._autoreset)

    def init(self, key: ArrayLike) -> State:
        """A new game, from the environment's split."""
        record = jnp.zeros(SEALED.itemsize, jnp.uint8)
        return self._run(kernels.INIT, record, _streams(key, ()))

    def step(self, state: State, action: ArrayLike) -> State:
        """A masked action, or a number that is no action, changes nothing and pays 0."""
        record, action = _record_of(state), jnp.asarray(action)
        if not jnp.issubdtype(action.dtype, jnp.integer):
            raise TypeError(f"an action must be a whole number, not {action.dtype}")
        if action.shape != record.shape[:-1]:
            raise ValueError(
                f"this state takes actions of the shape {record.shape[:-1]}, not {action.shape}"
            )
        return self._run(kernels.STEP, record, action)

    def reshuffle(self, state: State, key: ArrayLike) -> State:
        """The same position, with its unseen cards dealt anew."""
        record = _record_of(state)
        after = self._run(kernels.RESHUFFLE, record, _streams(key, record.shape[:-1]))
        return state._replace(record=after.record)

    def state_of(self, positions: Positions) -> State:
        """A batch of states, one for each row. It takes no JAX array, so call it outside `jit`."""
        games = batch_of(positions, *self._mixes).in_play
        if positions.mode != self._options.mode:
            raise ValueError(
                f"the positions are in {positions.mode} mode, not {self._options.mode} mode"
            )
        records = np.zeros(len(games), SEALED)
        episodes = records["episode"]
        episodes[:] = games.episodes
        episodes["steps"] = episodes["masked_steps"] = 0
        # A numbered deal that ended as it was dealt has yet to pay, as after `init`.
        is_over = (episodes["phase"] == DECIDED) & (episodes["deal"] == GIVEN_DECK)
        episodes["phase"][is_over] = TERMINATED
        # Positions from observations have no stream, and must not all get the same next deal.
        episodes["stream"] = np.where(episodes["stream"], episodes["stream"], range(len(games)))
        record = records.view(np.uint8).reshape(len(games), SEALED.itemsize)
        played = self._on_host(kernels.ADOPT, record, np.zeros((len(games), 2), np.uint32))
        return State(*jax.device_put(played))

    def _constants_for(self, operation: int) -> kernels.Constants:
        dealer, settings = self._envs.dealer, np.zeros(1, kernels.SETTINGS)
        settings["blank"] = self._envs.in_play.episodes
        settings["keys"] = keys_for(self._mixes, self._options.mode)
        settings["operation"], settings["autoreset"] = operation, self._autoreset
        settings["has_listed_deals"] = dealer.listed is not None
        deals = np.zeros(1, np.int64) if dealer.listed is None else dealer.listed
        return settings, dealer.mixes, deals

    def _results_for(self, record: jax.Array | Array) -> list[jax.ShapeDtypeStruct]:
        shown = self.observation_space
        kinds: list[tuple[Any, Any]] = [
            (record.shape[-1:], np.uint8),
            (shown.shape, shown.dtype),
            ((self._options.action_count,), np.bool_),
            ((), np.float32),
            *[((), np.bool_)] * 3,
        ]
        return [jax.ShapeDtypeStruct(record.shape[:-1] + shape, dtype) for shape, dtype in kinds]

    def _on_any_device(self, operation: int, record: jax.Array, given: jax.Array) -> State:
        if operation == kernels.STEP:
            given = _as_words(given)
        by_ffi, by_callback = (
            partial(self._by_ffi, operation),
            partial(self._by_callback, operation),
        )
        return State(*jax.lax.platform_dependent(record, given, cpu=by_ffi, default=by_callback))

    def _by_ffi(self, operation: int, record: jax.Array, given: jax.Array) -> Any:
        settings, mixes, deals = self._constants[operation]
        call = jax.ffi.ffi_call(
            xla.TARGET,
            self._results_for(record),
            vmap_method="broadcast_all",
            input_output_aliases={0: 0},
        )
        attributes = {"deals": deals, "mixes": mixes.ravel(), "settings": settings.view(np.int64)}
        return tuple(call(record, given, **attributes))

    def _by_callback(self, operation: int, record: jax.Array, given: jax.Array) -> Any:
        on_host, results = partial(self._on_host, operation), self._results_for(record)
        return tuple(
            jax.pure_callback(on_host, results, record, given, vmap_method="broadcast_all")
        )

    def _on_host(self, operation: int, record: Any, given: Any) -> list[Array]:
        results = [np.empty(kind.shape, kind.dtype) for kind in self._results_for(record)]
        records, shown, masks, rewards, terminated, truncated, won = results
        records[...] = record
        none = np.empty((0, 0, CARDS), np.uint8)
        compact, floats, images = none.reshape(0, OBSERVATION_SIZE), none.view(np.float32), none
        if self._options.observation == "compact":
            compact = shown.reshape(-1, OBSERVATION_SIZE)
        elif shown.dtype == np.float32:
            floats = shown.reshape(-1, shown.shape[-3], CARDS)
        else:
            images = shown.reshape(-1, shown.shape[-3], CARDS)
        masks = masks.reshape(-1, masks.shape[-1]).view(np.int8)
        kernels.play_rows(
            self._constants[operation],
            records.ravel().view(SEALED),
            np.array(given, order="C").ravel().view(np.int64),
            (compact, floats, images),
            (masks, rewards.ravel(), terminated.ravel(), truncated.ravel(), won.ravel()),
        )
        return results


def _record_of(state: State) -> jax.Array:
    """As bytes again, if they were cast. Their seal shows whether they are whole."""
    if not isinstance(state, State):
        raise TypeError(f"state must be from init, step or state_of, not {brief(state)}")
    record = jnp.asarray(state.record)
    if record.shape[-1:] != (SEALED.itemsize,):
        raise ValueError(
            f"a state's record has {SEALED.itemsize} bytes, not the shape {record.shape}"
        )
    return record.astype(jnp.uint8)


def _streams(key: ArrayLike, shape: tuple[int, ...]) -> jax.Array:
    """64 bits for each game, as two words, since JAX cuts integers to 32 bits."""
    return jax.random.bits(key, (*shape, 2), jnp.uint32)


def _as_words(action: jax.Array) -> jax.Array:
    """A number of 64 bits that is an action only if `action` is one."""
    low = action.astype(jnp.uint32)
    return jnp.stack([low, (low.astype(action.dtype) != action).astype(jnp.uint32)], axis=-1)
