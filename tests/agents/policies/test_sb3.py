"""Stable-Baselines3 models as agents."""

import json

import gymnasium as gym
import numpy as np
import pytest

from tests.agents import users
from tests.agents.policies.test_users_policy import GAME, WRAPPERS, banked_by, single_env
from tests.agents.positions import met_in_play
from tests.agents.users import played_by_hand
from tests.optional import require
from tests.processes import SAMPLES
from trigon_agents import evaluate, from_sb3, load, score
from trigon_agents.results.deals import Deals
from trigon_env import planes

pytestmark = pytest.mark.slow


def untrained_model(game="klondike", mode="decisions", observation="planes"):
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO

    from trigon_train import TrigonVecEnv

    envs = TrigonVecEnv(2, game, mode=mode, observation=observation)
    small = {"net_arch": [8], "ortho_init": False}
    return MaskablePPO("MlpPolicy", envs, n_steps=32, policy_kwargs=small, seed=0, device="cpu")


@pytest.mark.parametrize("observation", ["compact", "planes"])
def test_a_model_and_its_file_play_what_it_predicts(observation, tmp_path):
    model = untrained_model(observation=observation)
    observations, masks = met_in_play("klondike", "decisions")
    seen = planes(observations, "klondike") if observation == "planes" else observations
    predicted = model.predict(seen, action_masks=masks, deterministic=True)[0].tolist()
    model.save(file := tmp_path / "a,b=c.zip")
    names = [f"sb3:{file},mode=decisions", f"sb3:{file.with_suffix('')}.zip, mode=decisions"]
    for agent in (from_sb3(model, "klondike"), *(load(name, "klondike") for name in names)):
        assert (agent.mode, agent.act(observations, masks).tolist()) == ("decisions", predicted)
    with pytest.raises(ValueError, match="can run code"):
        load(file, "klondike")


def test_an_evaluation_takes_the_model_or_its_file(tmp_path):
    model = untrained_model("trigon")
    model.save(tmp_path / "model")
    agents = {"model": from_sb3(model), "file": f"sb3:{tmp_path}/model,mode=decisions"}
    in_memory, saved = evaluate(agents, "trigon", deals=50, workers=1, solver_budget=0)["agents"]
    assert saved | {"name": "model"} == in_memory
    for name, game, cause in [("", "trigon", "the mode"), (",mode=useful", None, "the one game")]:
        with pytest.raises(ValueError, match=f"nothing tells {cause}"):
            evaluate(f"sb3:{tmp_path}/model{name}", game)


def test_a_model_that_samples_follows_its_own_seed_alone():
    import torch

    model, met = untrained_model(), met_in_play("klondike", "decisions")
    before = torch.get_rng_state()
    first, again, other = (
        from_sb3(model, "klondike", deterministic=False, seed=seed).act(*met).tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), before)


def test_a_mistake_is_named(tmp_path):
    model = untrained_model()
    with pytest.raises(ValueError, match="trigon has 105: name the game that it was trained on"):
        from_sb3(model, "trigon")
    with pytest.raises(ValueError, match="unknown mode 'usefull'"):
        from_sb3(model, "klondike", "usefull")
    with pytest.raises(TypeError, match="takes a Stable-Baselines3 model"):
        from_sb3("model.zip", "klondike")
    with pytest.raises(ValueError, match="see from_sb3"):
        evaluate({"mine": model}, "klondike")
    (tmp_path / "model.zip").write_text("not a model")
    with pytest.raises(ValueError, match=r"model\.zip is damaged"):
        load(f"sb3:{tmp_path}/model.zip")


SMALL = {"policy_kwargs": {"net_arch": [8]}, "seed": 0, "device": "cpu"}


def likeliest(model, shown_as=lambda observations: observations):
    def policy(observations, masks):
        return model.predict(shown_as(observations), action_masks=masks, deterministic=True)[0]

    return policy


def rescaled_env(game):
    return WRAPPERS["rescaled"](single_env())


@pytest.mark.parametrize("wrapper", ["rescaled", "stacked", "with the mask"])
def test_a_model_plays_through_its_wrappers_and_its_file_is_refused_without(wrapper, tmp_path):
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO

    env = WRAPPERS[wrapper](single_env())
    model = MaskablePPO("MultiInputPolicy" if "mask" in wrapper else "MlpPolicy", env, **SMALL)
    expected = played_by_hand(likeliest(model), env, range(8))
    assert banked_by(from_sb3(model), 8) == expected
    model.save(file := tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"without a wrapper.*sb3:FILE,env=module:factory"):
        load(f"sb3:{file}", GAME)
    assert banked_by(from_sb3(MaskablePPO.load(file), env=env), 8) == expected
    if wrapper == "rescaled":
        name = f"sb3:{file},env={__name__}:rescaled_env"
        assert banked_by(load(name, GAME), 8) == expected
        with pytest.raises(ValueError, match=f"made for {GAME}, not klondike$"):
            evaluate(name, "klondike")


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
@pytest.mark.parametrize("normalized", [None, "rewards", "observations"])
def test_a_file_is_refused_only_if_its_observations_were_normalized(
    algorithm, normalized, tmp_path
):
    require("sb3_contrib")
    import stable_baselines3 as sb3
    from stable_baselines3.common.vec_env import VecNormalize

    from trigon_train import TrigonVecEnv

    envs = TrigonVecEnv(4, GAME, mode="useful", observation="planes")
    envs = VecNormalize(envs, norm_obs=normalized == "observations") if normalized else envs
    sizes = {"n_steps": 16, "n_epochs": 1} if algorithm == "PPO" else {"buffer_size": 100}
    model = getattr(sb3, algorithm)("MlpPolicy", envs, **sizes, **SMALL).learn(64)
    model.save(file := tmp_path / "model.zip")
    met = met_in_play(GAME, "useful")
    shown = envs.normalize_obs(planes(met[0], GAME)) if normalized else planes(met[0], GAME)
    predicted = model.predict(shown, deterministic=True)[0].tolist()
    assert from_sb3(model).act(*met).tolist() == predicted
    if normalized == "observations":
        for without in (
            lambda: load(f"sb3:{file},mode=useful", GAME),
            lambda: from_sb3(model.load(file), GAME, "useful"),
        ):
            with pytest.raises(ValueError, match="trained under VecNormalize"):
                without()
    keywords = {"env": envs} if normalized == "observations" else {}
    assert load(f"sb3:{file},mode=useful", GAME, **keywords).act(*met).tolist() == predicted


def test_a_model_of_a_task_plays_its_shared_actions():
    model = untrained_model("Patience/Vegas-v0", "useful", "planes_and_rules")
    expected = played_by_hand(likeliest(model), gym.make("Patience/Vegas-v0"), range(8))
    assert banked_by(from_sb3(model), 8) == expected


def test_dqn_explores_by_its_own_seed_alone():
    require("stable_baselines3")
    from stable_baselines3 import DQN

    model, met = (
        DQN("MlpPolicy", single_env(), buffer_size=10, **SMALL),
        met_in_play(GAME, "useful"),
    )
    model.exploration_rate = 0.5

    def played(seed):
        agent = from_sb3(model, deterministic=False, seed=seed)
        return [agent.act(*met).tolist() for _ in range(8)]

    before = np.random.get_state()[1].tolist(), model.action_space.np_random.bit_generator.state
    assert played(1) == played(1) != played(2)
    assert before == (
        np.random.get_state()[1].tolist(),
        model.action_space.np_random.bit_generator.state,
    )


def test_the_file_of_an_ars_model_plays_what_it_predicts(tmp_path):
    require("sb3_contrib")
    from sb3_contrib import ARS

    model, met = ARS("LinearPolicy", single_env(), zero_policy=False), met_in_play(GAME, "useful")
    model.save(tmp_path / "ars")
    predicted = model.predict(planes(met[0], GAME), deterministic=True)[0].tolist()
    assert load(f"sb3:{tmp_path}/ars,mode=useful", GAME).act(*met).tolist() == predicted


TRIGON = "Patience/Trigon-v0"


@pytest.mark.parametrize("dtype", [None, "uint8"])
@pytest.mark.filterwarnings("ignore:Treating image space")
def test_a_reloaded_model_scores_on_a_task_as_the_live_one_does(dtype, tmp_path):
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", gym.make(TRIGON, dtype=dtype), n_steps=64, **SMALL).learn(64)
    model.save(file := tmp_path / "model.zip")
    expected = played_by_hand(likeliest(model), gym.make(TRIGON, dtype=dtype), range(20))
    for agent in (from_sb3(model), from_sb3(MaskablePPO.load(file)), f"sb3:{file}"):
        assert users.banked_by(agent, TRIGON, Deals(0, 20)) == expected
    assert score(from_sb3(model), 12)["tasks"] == score(f"sb3:{file}", 12)["tasks"]


def test_a_model_of_the_last_release_wins_what_it_did():
    require("sb3_contrib")
    stored = json.loads((SAMPLES / "3fa3c92" / "unnamed-score.json").read_text())["tasks"][TRIGON]
    again = score({TRIGON: f"sb3:{SAMPLES}/3fa3c92/model.zip"}, 200)["tasks"][TRIGON]
    assert again["wins"] == stored["wins"]


def halved_env():
    return gym.wrappers.TransformObservation(single_env(), lambda shown: shown / 2, None)


def test_a_file_that_was_trained_on_changed_observations_needs_its_environment(tmp_path):
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", halved_env(), n_steps=64, **SMALL).learn(64)
    model.save(file := tmp_path / "model.zip")
    for keywords in ({"mode": "useful"}, {"env": single_env()}):
        with pytest.raises(ValueError, match=f"observations that {GAME} never shows.*env="):
            load(f"sb3:{file}", GAME, **keywords)
    expected = played_by_hand(likeliest(model), halved_env(), range(8))
    assert banked_by(from_sb3(MaskablePPO.load(file), env=halved_env), 8) == expected
    MaskablePPO.load(file, single_env()).save(file)
    with pytest.raises(ValueError, match="has kept no observation"):
        load(f"sb3:{file},mode=useful", GAME)


def test_a_model_plays_by_the_masks_that_it_was_trained_on():
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.wrappers import ActionMasker

    def last_only(env):
        return np.arange(157) == np.flatnonzero(env.unwrapped.action_masks())[-1]

    model = MaskablePPO("MlpPolicy", env := ActionMasker(single_env(), last_only), **SMALL)
    expected = played_by_hand(lambda _, masks: masks.argmax(axis=1), env, range(8))
    assert banked_by(from_sb3(model), 8) == banked_by(from_sb3(model, env=env), 8) == expected


def test_a_model_whose_games_are_in_other_processes_plays_unless_it_has_wrappers_there():
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import SubprocVecEnv

    for make in (single_env, halved_env):
        model = MaskablePPO("MlpPolicy", envs := SubprocVecEnv([make], "fork"), **SMALL)
        expected = played_by_hand(likeliest(model), make(), range(4))
        try:
            if make is single_env:
                assert banked_by(from_sb3(model), 4) == expected
                continue
            with pytest.raises(ValueError, match="Give a factory"):
                from_sb3(model)
        finally:
            envs.close()
    agent = from_sb3(model, env=lambda: SubprocVecEnv([halved_env] * 2, "fork"))
    assert banked_by(agent, 4) == expected


def test_a_recurrent_model_keeps_each_games_memory():
    require("sb3_contrib")
    from sb3_contrib import RecurrentPPO

    small = {"policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 4}, "seed": 0}
    model = RecurrentPPO("MlpLstmPolicy", single_env(), **small)
    starts_seen = []

    def predict(observations, state, episode_start, deterministic):
        starts_seen.append((state is None, int(episode_start.sum())))
        return RecurrentPPO.predict(model, observations, state, episode_start, deterministic)

    model.predict = predict
    banked_by(from_sb3(model), 3)
    assert starts_seen[0] == (True, 320) and set(starts_seen[1:]) == {(False, 0)}
