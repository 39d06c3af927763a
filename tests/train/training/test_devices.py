"""`device` in a config."""

import shutil
import sys

import numpy as np
import pytest

from tests.train.commands import error_of
from tests.train.tiny import IMITATION, PLAYOUTS, PPO, tiny_config, weights_of
from trigon_agents import load
from trigon_env.jit.lanes import FIXED_STEP

pytestmark = pytest.mark.slow

VALUE = {"method": "value"}


@pytest.fixture
def no_gpu(train, monkeypatch):
    import torch

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


def test_an_absent_gpu_is_named_before_anything_is_written(no_gpu, train, tmp_path):
    config = tiny_config(tmp_path, device="cuda")
    error = error_of("train", config, "--out", "run")
    assert "device is 'cuda', but" in error
    assert "no GPU" in error
    assert not (tmp_path / "run").exists()
    assert "trained" in train(config, "--out", "run", "--set", "device=auto")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_callers_cuda_generator_is_left_as_it_was(train, tmp_path, monkeypatch, device):
    import torch

    from trigon_agents.policies.network import PolicyNetwork

    states = ["the caller's"]
    pretence = {
        "is_available": lambda: device == "cuda",
        "current_device": lambda: 0,
        "get_rng_state": lambda *_: states[-1],
        "set_rng_state": lambda state, *_: states.append(state),
        "manual_seed": states.append,
        "manual_seed_all": states.append,
    }
    for name, function in pretence.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr(PolicyNetwork, "to", lambda network, _: network)
    train(tiny_config(tmp_path, IMITATION, device=device), "--out", "run")
    assert states[-1] == "the caller's"
    assert any(isinstance(state, int) for state in states) == (device == "cuda")


@pytest.mark.filterwarnings("ignore:.*non-meta parameter")
@pytest.mark.parametrize(
    ("stages", "network"),
    [
        ((IMITATION, PLAYOUTS, PPO | {"critic_sees_all": True}), {"sees_advice": True}),
        ((PLAYOUTS,), {"kind": "moves"}),
        ((PPO,), {"kind": "moves_ahead"}),
        ((IMITATION, PPO), {"kind": "cards"}),
        ((PLAYOUTS,), {"width": 64, "module": "tests.train.networks:linear"}),
        pytest.param((VALUE,), {"kind": "value", "width": 32}, marks=pytest.mark.ci_only),
    ],
    ids=["suits", "moves", "ahead", "cards", "own", "value"],
)
def test_each_method_trains_on_another_device_and_goes_on_from_the_cpu(
    train, tmp_path, monkeypatch, stages, network
):
    import torch

    from tests.train.pretend_gpu import DEVICE, PretendGpu
    from trigon_train.training import trainer
    from trigon_train.training.methods import value

    short = (stage | {"steps": 256} for stage in stages)
    config = tiny_config(tmp_path, *short, network=network, times=2)
    with monkeypatch.context() as patch, PretendGpu() as gpu:
        patch.setattr(trainer, "chosen_device", lambda _: DEVICE)
        patch.setattr(value, "cpu_count", lambda: 1)  # The pretence holds in this thread alone.
        patch.setattr(sys.modules[torch.optim.Adam.__module__], "_device_dtype_check_for_fused", id)
        train(config, "--out", "there", "--set", "device=auto")
    assert gpu.operations > 100
    assert load("there", **({"network": network["module"]} if "module" in network else {}))

    here = shutil.copytree(tmp_path / "there", tmp_path / "here")
    for name in ("checkpoint.safetensors", "evaluation.json"):
        (here / name).unlink()
    train(config, "--out", here, "--resume", "--set", "device=cpu")
    for name, weights in weights_of(tmp_path / "there").items():
        ends = [np.frombuffer(each, np.float32) for each in (weights, weights_of(here)[name])]
        np.testing.assert_allclose(*ends, atol=3e-3 + FIXED_STEP)
