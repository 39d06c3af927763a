"""`trigon_train.train`, and changed settings."""

import json
import re

import numpy as np
import pytest

import trigon_train
from tests.train.commands import error_of
from tests.train.tiny import policy_of, tiny_config
from trigon_agents import evaluate
from trigon_env import Rules
from trigon_train.training.config_file import parse_change, read_config


@pytest.mark.slow
def test_the_function_and_the_command_make_the_same_run(train, tmp_path):
    import torch

    config = tiny_config(tmp_path)
    generators = torch.get_rng_state(), np.random.get_state()[1]
    run = trigon_train.train(config, out="a", settings={"seed": 3, "stages.0.steps": 256})
    assert torch.equal(torch.get_rng_state(), generators[0])
    assert np.array_equal(np.random.get_state()[1], generators[1])
    train(config, "--out", "b", "--set", "seed=3", "--set", "stages.0.steps=256")
    assert policy_of(run.path) == policy_of(tmp_path / "b")
    assert run.evaluation == json.loads((run.path / "evaluation.json").read_text())
    assert (run.settings.seed, run.curve[-1].steps) == (3, 256)
    assert run.validation_win_rate == max(point.wins for point in run.curve) / 20
    assert evaluate([run], deals=8)["agents"][0]["wins"] == run.evaluation["agents"][0]["wins"]

    assert trigon_train.train(out="a", resume=True) == run
    with pytest.raises(ValueError, match="already holds a run"):
        trigon_train.train(config, out="a")
    changed = ("--out", "b", "--resume", "--set", "stages.0.epochs=2")
    assert "epochs was 1 and is now 2" in error_of("train", *changed)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a=100_000", 100_000),
        ("a=1e-3", 0.001),
        ("a=.5", 0.5),
        ("a = True", True),
        ("a=klondike,draw=2", "klondike,draw=2"),
        ("a=Runs/Ann\u2019s", "Runs/Ann\u2019s"),
        ("a='3'", "3"),
        ("a=[64, 64]", [64, 64]),
        ("a=1\nb = 2", "1\nb = 2"),
    ],
)
def test_a_value_on_the_command_line_is_toml_or_else_text(text, value):
    assert parse_change(text)[1] == value


def test_changes_take_what_a_sweep_hands_over():
    changes = {
        "game": Rules(fill_from_right=True),
        "seed": np.int64(3),
        "stages.0.steps": 1e5,
        "stages.0.learning_rate": np.float32(0.5),
        "validation": {"times": 2},
    }
    settings, plain = read_config("smoke", changes), read_config("smoke")
    assert (settings.game, settings.seed) == ("trigon_left", 3)
    assert (settings.stages[0].steps, settings.stages[0].learning_rate) == (100_000, 0.5)
    assert (settings.validation.times, settings.validation.deals) == (2, plain.validation.deals)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stages.0.stpes": 1}, "stages.0.stpes: unknown key 'stpes' (did you mean 'steps'?)"),
        ({"stages.0.steps": "many"}, "stages.0.steps: input should be a valid integer"),
        ({"stages.1.steps": 1}, "there is no stages.1: stages has 1, numbered from 0"),
        ({"stages.steps": 1}, "there is no stages.steps"),
        ({"game.draw": 1}, "game is not a table"),
        ({"netwrok.width": 1}, "did you mean 'network'"),
        ({"": 1}, "a setting has a key such as"),
        ({3: 1}, "a setting has a key such as"),
        ({"device": "tpu"}, "device: input should be 'cpu', 'cuda' or 'auto'"),
    ],
)
def test_a_wrong_change_is_named_by_its_key(changes, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read_config("smoke", changes)
