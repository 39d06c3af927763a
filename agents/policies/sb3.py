"""A Stable-Baselines3 model as an agent. Neither SB3 nor torch is imported until one is used."""

import inspect
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space, iterate

from trigon_agents.policies.users_env import RECORDERS, Layers, NoGamesError, kind_of
from trigon_agents.policies.users_policy import UsersPolicy, from_policy
from trigon_agents.protocol import Agent
from trigon_agents.users_code import IMPORT_PATH, call_factory, imported
from trigon_env.checks import brief, one_of, seed_number, true_or_false
from trigon_env.engine.state import SHARED_ACTIONS, Array
from trigon_env.envs.options import MODES, OBSERVATIONS, Options
from trigon_env.rules import Rules, get_rules

_USUAL_MODE = "useful"
_HOW_TO_GIVE_WRAPPERS = (
    "Give an environment with the same wrappers and statistics: from_sb3(model, env=env) in "
    "Python, or sb3:FILE,env=module:factory as a name"
)
# Under these alone, a model can play in large batches and without its environment.
_SHOW_THE_GAME_AS_IT_IS = RECORDERS | {
    *("TrigonEnv", "TrigonVectorEnv", "TrigonVecEnv", "DummyVecEnv", "SyncVectorEnv"),
    *("OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics"),
    *("TransformReward", "ClipReward", "NormalizeReward", "VecCheckNan"),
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

    `game` and `mode` are by default that environment's; with none, "trigon" and "useful". Unless
    `deterministic`, it plays by its probabilities, from `seed`.
    """
    if not all(hasattr(model, name) for name in ("predict", "observation_space", "action_space")):
        raise TypeError(f"from_sb3 takes a Stable-Baselines3 model, not {brief(model)}")
    return _agent(model, vars(model), game, mode, env, deterministic, seed)


def load_sb3(
    path: Path,
    game: Rules,
    seed: int,
    mode: str | None = None,
    deterministic: bool = True,
    env: Any = None,
) -> Agent:
    """Runs the code in the file. Only the policy is built, so the algorithm need not be named."""
    path.open("rb").close()
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged, or is not a Stable-Baselines3 model")

    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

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
        env = _users_environment(env, game)
    if env is not None and (own := Layers(env).only_game) not in (None, game):
        raise ValueError(f"the environment of {path} was made for {own.name}, not {game.name}")
    return _agent(policy, settings, game, mode, env, deterministic, seed)


def _users_environment(name: str, game: Rules) -> Any:
    if not IMPORT_PATH.fullmatch(name):
        raise ValueError(f"write env as module:factory, not {brief(name)}")
    try:
        return call_factory(name, imported(name), {"game": game.name}, {})
    except Exception as error:
        raise ValueError(
            f"the environment {name} could not be made: {type(error).__name__}: {error}"
        ) from error


def _agent(
    model: Any,
    settings: Mapping[str, Any],
    game: str | Rules | None,
    mode: str | None,
    env: Any,
    deterministic: bool,
    seed: int,
) -> UsersPolicy:
    """`settings` are the attributes of the model, as they are in its file."""
    if hasattr(getattr(model, "policy", model), "lstm_actor"):
        raise ValueError("from_sb3 keeps no state, so it cannot play a recurrent policy")
    samples = not true_or_false("deterministic", deterministic)
    predict = _Predictor(model, np.random.default_rng(seed_number(seed)) if samples else None)
    rules = None if game is None else get_rules(game)
    mode = None if mode is None else one_of("mode", mode, MODES)

    is_own = env is None
    env = getattr(model, "get_env", lambda: None)() if is_own else env
    try:
        layers = None if env is None else Layers(env)
    except NoGamesError:
        if not is_own:
            raise
        layers = None
    normalizers = [each for each in layers.all if _normalizes(each)] if layers else []
    if layers is None and env is not None:
        normalizers = list(filter(None, [model.get_vec_normalize_env()]))
    if not normalizers and _was_normalized(settings):
        raise ValueError(f"the model was trained under VecNormalize. {_HOW_TO_GIVE_WRAPPERS}")

    if layers and (len(normalizers) > 1 or not all(map(_needs_no_playing, layers.all))):
        agent = from_policy(predict, env)
    else:
        predict.normalizer = normalizers[0] if normalizers else None
        agent = _without_wrappers(predict, layers, rules, mode)
    assert isinstance(agent, UsersPolicy)
    return agent.moved_to(rules, mode) if rules else replace(agent, mode=mode or agent.mode)


def _normalizes(layer: Any) -> bool:
    return hasattr(type(layer), "normalize_obs")


def _needs_no_playing(layer: Any) -> bool:
    kind = kind_of(layer)
    pays_otherwise = isinstance(layer, gym.RewardWrapper) and (
        type(layer).step is gym.RewardWrapper.step and type(layer).reset is gym.Wrapper.reset
    )
    return kind in _SHOW_THE_GAME_AS_IT_IS or kind == "VecNormalize" or pays_otherwise


def _was_normalized(settings: Mapping[str, Any]) -> bool:
    """A model keeps its last observations, and under VecNormalize some original ones too.

    Off-policy models always keep both, and VecNormalize may touch only rewards. So the sign is
    that the last ones have left the observation space.
    """
    last, original = settings.get("_last_obs"), settings.get("_last_original_obs")
    if original is None or last is None:  # Loading with an environment drops the last ones.
        return original is not None and "buffer_size" not in settings
    space = settings["observation_space"]

    def fit(observations: Any) -> bool:
        return all(map(space.contains, iterate(batch_space(space), observations)))

    return fit(original) and not fit(last)


def _without_wrappers(
    predict: "_Predictor", layers: Layers | None, rules: Rules | None, mode: str | None
) -> UsersPolicy:
    model = predict.model
    own = layers.options.mixes[0] if layers else None
    rules, mode = rules or own or Rules(), mode or (layers.options.mode if layers else _USUAL_MODE)
    count = getattr(model.action_space, "n", None)
    if count not in (rules.action_count, SHARED_ACTIONS):
        raise ValueError(
            f"the model's actions are {model.action_space}, and {rules.name} has "
            f"{rules.action_count}: name the game that it was trained on"
        )
    return UsersPolicy(
        policy=predict,
        rules=rules,
        mode=mode,
        observation=_observation_of(model.observation_space, rules, mode),
        actions="shared" if count == SHARED_ACTIONS else "own",
        made_for=layers.only_game if layers else None,
        knows_several_games=layers is not None and layers.only_game is None,
        can_be_copied=not hasattr(model, "policy") and predict.normalizer is None,
    )


def _observation_of(space: Any, rules: Rules, mode: str) -> str:
    for observation in OBSERVATIONS:
        ours = Options(rules, mode, observation).observation_space()
        if isinstance(space, gym.spaces.Box) and space.shape == ours.shape:
            is_compact = space.dtype == ours.dtype == np.uint8  # Whose bounds vary with the game.
            if is_compact or ((space.low == ours.low) & (space.high == ours.high)).all():
                return observation
    raise ValueError(
        f"the model sees {brief(space)}, which no environment of trigon-env shows without a "
        f"wrapper. {_HOW_TO_GIVE_WRAPPERS}"
    )


class _Predictor:
    def __init__(self, model: Any, generator: np.random.Generator | None) -> None:
        self.model, self._generator = model, generator
        self.normalizer: Any = None
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters

    def __call__(self, observations: Any, masks: Array) -> Any:
        if self.normalizer:
            observations = self.normalizer.normalize_obs(observations)
        masking = {"action_masks": masks} if self._takes_masks else {}
        generator = self._generator
        with nullcontext() if generator is None else self._seeded(int(generator.integers(2**32))):
            return self.model.predict(observations, deterministic=generator is None, **masking)[0]

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        """Policies draw from torch's generator; DQN, from NumPy's and from its action space's."""
        import torch

        numpys, space = np.random.get_state(), self.model.action_space.np_random.bit_generator
        spaces = space.state
        try:
            with torch.random.fork_rng():
                torch.manual_seed(seed)
                np.random.seed(seed)
                space.state = type(space)(seed).state
                yield
        finally:
            np.random.set_state(numpys)
            space.state = spaces
