"""A Stable-Baselines3 model as an agent. Neither SB3 nor torch is imported until one is used."""

import inspect
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from trigon_agents.games import Game
from trigon_agents.policies.layers import RECORDERS, Layers, NoGamesError, library_name
from trigon_agents.policies.sb3_checks import check_actions, check_saved, shown_by
from trigon_agents.policies.users_policy import ROWS, UsersPolicy
from trigon_agents.policies.wrapped_policy import (
    fresh_layers,
    from_policy,
    is_factory,
    keywords_of,
    unless_shared,
)
from trigon_agents.protocol import Agent
from trigon_agents.tasks import for_game
from trigon_agents.users_code import IMPORT_PATH, call_factory, import_from_here, imported
from trigon_env.checks import brief, one_of, seed_number, true_or_false
from trigon_env.engine.state import SHARED_ACTIONS, Array
from trigon_env.envs.options import MODES
from trigon_env.rules import Rules

# Under these alone, a model can play in large batches and without its environment.
_SHOW_THE_GAME_AS_IT_IS = RECORDERS | {
    *("TrigonEnv", "TrigonVectorEnv", "TrigonVecEnv", "DummyVecEnv", "SubprocVecEnv"),
    *("SyncVectorEnv", "AsyncVectorEnv", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
    *("RecordEpisodeStatistics", "TransformReward", "ClipReward", "NormalizeReward", "VecCheckNan"),
    "VecTransposeImage",  # SB3 transposes an image itself, as it predicts.
}


def from_sb3(
    model: Any,
    game: str | Rules | None = None,
    mode: str | None = None,
    *,
    env: Any = None,
    deterministic: bool = True,
    seed: int = 0,
) -> Agent:
    """An SB3 model or policy as an agent, through the wrappers of `env` or of its own environment.

    `env` may be a function that makes one. `game` and `mode` are by default the environment's;
    with none, those of the task that it is scored on. Unless `deterministic`, it plays by its
    probabilities, from `seed`.
    """
    if not all(hasattr(model, name) for name in ("predict", "observation_space", "action_space")):
        raise TypeError(f"from_sb3 takes a Stable-Baselines3 model, not {brief(model)}")
    if game is None:
        return _agent(model, vars(model), mode, env, deterministic, seed)
    agent = _agent(model, vars(model), mode or Game.of(game).mode, env, deterministic, seed)
    return for_game(replace(agent, trained_on=Game.of(game)).playing, game, mode)


def load_sb3(
    path: Path,
    rules: Rules | None,
    seed: int,
    mode: str | None = None,
    deterministic: bool = True,
    env: Any = None,
) -> UsersPolicy:
    """Runs the code in the file. Only the policy is built, so the algorithm need not be named."""
    path.open("rb").close()
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged, or is not a Stable-Baselines3 model")

    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    import_from_here()  # The file may name the user's own classes.
    try:
        saved: Any = load_from_zip_file(path, device="cpu")
        settings, weights, _ = saved
        arguments = [settings["observation_space"], settings["action_space"]]
        if "n_delta" not in settings:  # The policies of ARS alone take no learning rate.
            arguments.append(lambda _: 0.0)
        with torch.random.fork_rng(devices=[]):  # Loading must not use up a user's random numbers.
            policy = settings["policy_class"](*arguments, **settings["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(
            f"{path} could not be loaded as a Stable-Baselines3 model: "
            f"{type(error).__name__}: {error}"
        ) from error
    if isinstance(env, str):
        if not IMPORT_PATH.fullmatch(env):
            raise ValueError(f"write env as module:factory, not {brief(env)}")
        env = partial(_users_environment, env, rules)
    return _agent(policy, settings, mode, env, deterministic, seed)


def _users_environment(name: str, rules: Rules | None) -> Any:
    try:
        return call_factory(name, imported(name), {"game": rules.name} if rules else {}, {})
    except Exception as error:
        raise ValueError(
            f"the environment {name} could not be made: {type(error).__name__}: {error}"
        ) from error


def _agent(
    model: Any, saved: Mapping[str, Any], mode: str | None, env: Any, deterministic: bool, seed: int
) -> UsersPolicy:
    """`saved` has the attributes of the model, as they are in its file."""
    samples = not true_or_false("deterministic", deterministic)
    kind = _Recurrent if hasattr(getattr(model, "policy", model), "lstm_actor") else _Predictor
    predict = kind(model, np.random.default_rng(seed_number(seed)) if samples else None)
    env = _own_environment(model) if env is None else unless_shared(env)
    if env is None:
        agent = _without_environment(predict, saved)
    else:
        with fresh_layers(env) if is_factory(env) else nullcontext(Layers(env)) as layers:
            agent = _without_wrappers(predict, saved, layers) or from_policy(predict, env)  # type: ignore[assignment]
    if mode is None:
        return agent
    return replace(agent, mode=one_of("mode", mode, MODES), keeps_mode=True)


def _own_environment(model: Any) -> Any:
    env = getattr(model, "get_env", lambda: None)()
    try:
        return env if env is None else Layers(env).outermost
    except NoGamesError:  # It has been closed, say.
        return None


def _without_environment(predict: "_Predictor", saved: Mapping[str, Any]) -> UsersPolicy:
    model = predict.model
    predict.normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()
    shown = shown_by(predict.normalizer or model)

    def check(rules: Rules) -> None:
        check_actions(model, rules)
        check_saved(saved, rules, normalized=predict.normalizer is not None, must_hold_one=True)

    return UsersPolicy(
        policy=predict,
        **shown,
        actions="shared" if getattr(model.action_space, "n", 0) == SHARED_ACTIONS else "own",
        rows=predict.rows,
        can_be_sent=not hasattr(model, "policy"),  # A whole model holds open files.
        check=check,
    )


def _without_wrappers(
    predict: "_Predictor", saved: Mapping[str, Any], layers: Layers
) -> UsersPolicy | None:
    """None where the model has to play through them."""
    names = re.findall(r"<(\w+)<", " ".join(layers.call("__str__"))) if layers.in_processes else []
    normalizers = [layer for layer in layers.all if library_name(layer) == "VecNormalize"]
    others = [layer for layer in layers.all if layer not in normalizers[:1]]
    if not all(map(_needs_no_playing, others)) or not _SHOW_THE_GAME_AS_IT_IS.issuperset(names):
        return None
    predict.normalizer = normalizers[0] if normalizers else None
    keywords = keywords_of(layers.games())
    shown_by(predict.normalizer or predict.model)
    check_actions(predict.model, keywords["rules"])
    check_saved(saved, keywords["rules"], normalized=bool(normalizers), must_hold_one=False)
    return UsersPolicy(policy=predict, rows=predict.rows, **keywords)


def _needs_no_playing(layer: Any) -> bool:
    if library_name(layer) in _SHOW_THE_GAME_AS_IT_IS:
        return True
    return isinstance(layer, gym.RewardWrapper) and not any(
        name in vars(kind)
        for kind in type(layer).__mro__[: type(layer).__mro__.index(gym.RewardWrapper)]
        for name in ("step", "reset", "action_masks")
    )


class _Predictor:
    rows: int | None = None

    def __init__(self, model: Any, generator: np.random.Generator | None) -> None:
        self.model, self._generator = model, generator
        self.normalizer: Any = None
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters

    def __call__(self, observations: Any, masks: Array) -> Any:
        return self._predict(observations, masks)[0]

    def _predict(self, observations: Any, masks: Array, **keywords: Any) -> Any:
        if self.normalizer:
            observations = self.normalizer.normalize_obs(observations)
        keywords |= {"action_masks": masks} if self._takes_masks else {}
        generator = self._generator
        with nullcontext() if generator is None else self._seeded(int(generator.integers(2**32))):
            return self.model.predict(observations, deterministic=generator is None, **keywords)

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """Policies draw from torch's generators; DQN, from NumPy's and from its action space's."""
        import torch

        numpys, space = np.random.get_state(), self.model.action_space.np_random.bit_generator
        spaces, device = space.state, self.model.device
        gpus = [device] if device.type == "cuda" else []  # With no list, every GPU would start.
        try:
            with torch.random.fork_rng(devices=gpus):
                torch.default_generator.manual_seed(seed)
                for gpu in gpus:
                    with torch.cuda.device(gpu):
                        torch.cuda.manual_seed(seed)
                np.random.seed(seed)
                space.state = type(space)(seed).state
                yield
        finally:
            np.random.set_state(numpys)
            space.state = spaces


class _Recurrent(_Predictor):
    rows = ROWS
    _memory: Any = None

    def __call__(self, observations: Any, masks: Array, starts: Any = None) -> Any:
        memory = None if starts.all() else self._memory
        actions, self._memory = self._predict(
            observations, masks, state=memory, episode_start=starts
        )
        return actions
