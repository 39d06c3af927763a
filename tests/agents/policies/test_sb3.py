"""Stable-Baselines3 models as agents."""

import pytest

from tests.agents.positions import met_in_play
from tests.optional import require
from trigon_agents import evaluate, from_sb3, load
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
    in_memory, saved = evaluate(agents, deals=50, workers=1, solver_budget=0)["agents"]
    assert saved | {"name": "model"} == in_memory
    assert load(f"sb3:{tmp_path}/model").mode == "useful"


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
