"""`CardPolicy` under stock MaskablePPO."""

import numpy as np
import pytest

from tests.agents.positions import met_in_play
from tests.optional import require
from trigon_agents import evaluate, from_sb3, load, score
from trigon_env import TASKS, planes

pytestmark = pytest.mark.slow


def new_model(game="trigon", envs=16, observation="planes", env=None, **keywords):
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO

    from trigon_train import CardPolicy, TrigonVecEnv

    env = TrigonVecEnv(envs, game, mode="useful", observation=observation, **env or {})
    usual = {"n_steps": 4, "batch_size": 4 * envs, "n_epochs": 1, "gamma": 1.0, "seed": 0}
    return MaskablePPO(CardPolicy, env, **usual | keywords)


@pytest.mark.parametrize(
    "game",
    [
        "trigon_left",
        "saratoga",
        "thumb_and_pouch",
        "klondike,build=any,spaces=any",
        "klondike_draw3,returns=true,visibility=known",
    ],
)
def test_it_trains_and_plays_legally_in_any_game(game):
    model = new_model(game, env={"illegal": "raise"}).learn(128)
    (result,) = evaluate({"mine": from_sb3(model, game)}, game, deals=8, solver_budget=0)["agents"]
    assert (result["illegal_games"], result["cut_off_games"]) == (0, 0)


@pytest.mark.ci_only
def test_it_learns_which_king_to_move():
    model = new_model(envs=256, env={"reward": "win", "winnable_only": True}, learning_rate=1e-3)
    agents = {"mine": from_sb3(model.learn(30_000)), "first": "tests.agents.users:First"}
    result = evaluate(agents, deals=10_000, first=2**40, solver_budget=0, workers=1)
    learned, unskilled = result["agents"]
    assert learned["wins"] > unskilled["wins"] + 50


def test_exchanging_the_colours_exchanges_its_choices():
    import torch

    policy = new_model("klondike").policy
    observations, masks = met_in_play("klondike", "useful")
    seen, other_suit = torch.from_numpy(planes(observations, "klondike")), [1, 0, 3, 2]

    def exchanged(by_action):
        by_suit = by_action[:, 1:].reshape(len(masks), -1, 4, 13)[:, :, other_suit]
        return np.hstack([by_action[:, :1], by_suit.reshape(len(masks), -1)])

    with torch.no_grad():
        values, logits = policy.values_and_logits(seen, masks)
        other_values, other = policy.values_and_logits(seen[:, :, other_suit], exchanged(masks))
    np.testing.assert_allclose(other, exchanged(logits.numpy()), atol=1e-4)
    np.testing.assert_allclose(other_values, values, atol=1e-4)
    assert logits[masks != 0].std() > 0.01


@pytest.mark.filterwarnings("ignore:Treating image space")
def test_it_reads_bytes_as_it_reads_floats(tmp_path):
    as_bytes = new_model("klondike", env={"dtype": "uint8"}).learn(64)
    as_bytes.save(tmp_path / "model.zip")
    floats = new_model("klondike").policy
    floats.load_state_dict(as_bytes.policy.state_dict())
    observations, masks = met_in_play("klondike", "useful")

    def scores(policy, dtype):
        seen = policy.obs_to_tensor(planes(observations, "klondike", dtype=dtype))[0]
        return [each.detach().numpy() for each in policy.values_and_logits(seen, masks)]

    for model in (as_bytes, type(as_bytes).load(tmp_path / "model.zip")):
        for ours, theirs in zip(scores(model.policy, "uint8"), scores(floats, None), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_it_comes_back_from_sb3s_files(tmp_path):
    model = new_model("klondike", policy_kwargs={"width": 24}).learn(64)
    observations, masks = met_in_play("klondike", "useful")
    seen = planes(observations, "klondike")
    model.save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pt")
    expected, _ = model.predict(seen, action_masks=masks, deterministic=True)
    again = type(model).load(tmp_path / "model.zip", model.get_env())
    for loaded in (again, type(model.policy).load(tmp_path / "policy.pt")):
        assert np.array_equal(loaded.predict(seen, None, None, True, masks)[0], expected)
    named = load(f"sb3:{tmp_path / 'model.zip'}", "klondike", mode="useful")
    assert np.array_equal(named.act(observations, masks), expected)
    assert again.learn(64).predict(seen[0], action_masks=masks[0])[0] in masks[0].nonzero()[0]
    assert again.predict(seen)[0].shape == expected.shape  # With no mask, every action is scored.


def task_model(task):
    require("sb3_contrib")
    from sb3_contrib import MaskablePPO

    from trigon_train import CardPolicy, TrigonVecEnv

    envs = TrigonVecEnv(16, task, illegal="raise")
    return MaskablePPO(CardPolicy, envs, n_steps=4, n_epochs=1, seed=0)


def test_one_policy_trains_on_every_task_and_reads_the_rules():
    import torch

    model = task_model(TASKS[0])
    for task in TASKS:
        model.set_env(task_model(task).get_env())
        model.learn(64)
    seen = torch.from_numpy(model.get_env().reset())
    without_rules = torch.cat([seen[:, :-1], 0 * seen[:, -1:]], dim=1)
    answers = [model.policy.values_and_logits(each, None) for each in (seen, without_rules)]
    assert not any(map(torch.allclose, *answers))


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize("way", ["trace", "export"])
def test_it_exports_for_any_batch_size(way, tmp_path):
    model = task_model("Patience/Mixes-v0")
    import torch

    class Likeliest(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.policy = model.policy

        def forward(self, observations, masks):
            return self.policy(observations, deterministic=True, action_masks=masks)

    envs, module, path = model.get_env(), Likeliest(), tmp_path / "policy.pt2"
    seen, masks = torch.from_numpy(envs.reset()), torch.from_numpy(envs.action_masks())
    if way == "trace":
        torch.jit.trace(module, (seen[:3], masks[:3])).save(path)
        loaded = torch.jit.load(path)
    else:
        shapes = 2 * [{0: torch.export.Dim("batch")}]
        program = torch.export.export(module, (seen[:3], masks[:3]), dynamic_shapes=shapes)
        torch.export.save(program, path)
        loaded = torch.export.load(path).module()
    for rows in (slice(4, 5), slice(None)):
        torch.testing.assert_close(loaded(seen[rows], masks[rows]), module(seen[rows], masks[rows]))


def test_it_asks_for_planes():
    with pytest.raises(ValueError, match='observation="planes"'):
        new_model(observation="compact")


def test_one_model_plays_all_tasks():
    model = task_model("Patience/Vegas-v0")

    def policy(observations, masks):
        return model.predict(observations, action_masks=masks, deterministic=True)[0]

    result = score(from_sb3(model), 8, "validation")
    assert tuple(result["tasks"]) == TASKS
    assert result["tasks"] == score(policy, 8, "validation")["tasks"]
