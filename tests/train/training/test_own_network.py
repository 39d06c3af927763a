"""Runs whose network is the user's own torch module."""

import json
import shutil
import sys

import pytest

import trigon_train
from tests.optional import require
from tests.processes import SAMPLES
from tests.train.commands import error_of, output_of
from tests.train.conftest import TRAIN_EXTRA
from tests.train.tiny import IMITATION, PLAYOUTS, PPO, policy_of, tiny_config, weights_of
from trigon_agents import load
from trigon_train.training.run_folder import RunFolder

pytestmark = pytest.mark.slow

NETWORKS = "tests.train.networks"
NET = f"{NETWORKS}:Net"


def own_config(folder, module, *stages):
    return tiny_config(folder, *stages, network={"width": 64, "module": module}, times=2)


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    require(*TRAIN_EXTRA)
    folder = tmp_path_factory.mktemp("own")
    config = own_config(folder, NET, IMITATION, PLAYOUTS, PPO)
    return trigon_train.train(config, folder / "run", {"network.keywords.Width": 6}, workers=1)


def test_it_resumes_exactly(own_run, train, tmp_path):
    run = shutil.copytree(own_run.path, tmp_path / "run")
    for name in ("checkpoint.safetensors", "policy.safetensors", "evaluation.json"):
        (run / name).unlink()  # The earlier checkpoint is from the middle of the second stage.
    train("--out", run, "--resume", "--set", f"network.module={NET}")
    assert (policy_of(run), weights_of(run)) == (policy_of(own_run.path), weights_of(own_run.path))


def test_it_plays_once_its_module_is_named(own_run):
    from tests.train.networks import Net

    for agent in (own_run.agent(), load(own_run, network=NET), load(own_run, network=Net)):
        assert agent._network.scorer.module.head.in_features == 6
    assert "heuristic" in output_of("eval", f"{own_run.path},network={NET}", "--deals", 8)


def test_opening_its_policy_imports_nothing_unasked(own_run, monkeypatch):
    monkeypatch.delitem(sys.modules, NETWORKS)
    assert f"network={NET}" in error_of("eval", own_run.path, "--deals", 8)
    assert NETWORKS not in sys.modules


@pytest.mark.parametrize("config", [[], ["trigon"]], ids=["no config", "a shipped config"])
@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("network.module", "planted:Net"),
        ("stages.0.teacher", "planted:Teacher"),
        ("stages.0.teacher", "sb3:planted.zip"),
        ("stages.0.teacher", "run,network=planted:Net"),
    ],
)
def test_resuming_runs_no_code_that_only_the_record_names(train, tmp_path, config, key, name):
    folder = RunFolder(shutil.copytree(SAMPLES / "run-v1-unfinished", tmp_path / "run"))
    record = json.loads(folder.record_file.read_text()) | {"config": "trigon"}
    if key == "network.module":
        record["settings"]["network"] = {"module": name}
    else:
        record["settings"]["stages"][0]["teacher"] = name
    folder.record_file.write_text(json.dumps(record))
    (tmp_path / "planted.py").write_text("open('imported', 'w').close()")
    assert f"{key}={name}" in error_of("train", *config, "--out", "run", "--resume")
    with pytest.raises(ValueError, match="imports nothing unasked"):
        trigon_train.train(*config, out="run", settings={"device": "cpu"}, resume=True)
    assert not (tmp_path / "imported").exists()


def test_its_config_file_names_it_again(own_run):
    config, changes = own_run.path.with_name("tiny.toml"), {"network.keywords.Width": 6}
    assert trigon_train.train(config, own_run.path, changes, resume=True) == own_run


def test_another_network_is_refused(own_run):
    with pytest.raises(ValueError, match="does not fit that network"):
        load(own_run, network=lambda actions, **_: sys.modules[NETWORKS].linear(15, actions))
    with pytest.raises(ValueError, match="has a built-in network"):
        load("pretrained", network=NET)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ("nowhere:Net", "No module named 'nowhere'"),
        ("mynet.py", "write module as module:factory"),
        (f"{NETWORKS}:no_module", "is not a torch module"),
        (f"{NETWORKS}:too_few_logits", "in the shape (2, 105), not (2, 5)"),
    ],
)
def test_a_faulty_module_stops_the_run_at_once(train, tmp_path, module, cause):
    assert cause in error_of("train", own_config(tmp_path, module), "--out", "run")
    assert not (tmp_path / "run").exists()
