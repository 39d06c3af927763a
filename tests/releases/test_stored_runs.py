"""Runs of 3fa3c92: begun, stopped, and the same runs as that release finished them."""

import json
import shutil

import numpy as np
import pytest
from pydantic import BaseModel

from tests.optional import require
from tests.processes import SAMPLES
from tests.train.commands import output_of
from tests.train.conftest import TRAIN_EXTRA
from trigon_agents import load
from trigon_agents.policies.policy_file import read_info
from trigon_train.training import stored_settings
from trigon_train.training.config_file import chosen_settings, read_config
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.stored_settings import fingerprint

RUNS = SAMPLES / "3fa3c92" / "runs"
EVERY_RECORD = sorted(path.parent for path in SAMPLES.rglob("run.json"))
# As that release computed them. Its configs of these names are gone, or have changed.
FINGERPRINTS = {
    "default": "9b3e70bc9a8dfdd4",
    "ppo": "3988d0420094c1ba",
    "trigon_left": "fa7dad57c6a52d66",
    "full": "6023c34f39a34bbb",
    "full-scratch": "55b70f1fb5a2e18a",
    "full-curriculum": "a4e695741d082e98",
    "expert-general": "abc9d49c1ccb7065",
}


def keys_left_to_defaults(table):
    yield from type(table).model_fields.keys() - table.model_fields_set
    for _, value in table:
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, BaseModel):
                yield from keys_left_to_defaults(inner)


@pytest.mark.parametrize("run", EVERY_RECORD, ids=lambda run: run.name)
def test_no_default_of_today_reaches_a_stored_run(run):
    folder = RunFolder(run)
    settings = folder.record().settings
    assert list(keys_left_to_defaults(settings)) == []
    if folder.policy_file.exists():
        info = read_info(folder.policy_file)
        assert (info.config, info.network) == (fingerprint(settings), settings.network)
        assert list(keys_left_to_defaults(info.network)) == []


def test_a_renamed_setting_keeps_its_value_and_the_fingerprint(tmp_path, monkeypatch):
    """As if `epochs` had first been called `sweeps`."""
    stored = RunFolder(RUNS / "ppo-begun")
    before, folder = stored.record().settings, RunFolder(tmp_path)
    first_values = dict(stored_settings._FIRST_VALUES["ppo"])
    first_values["sweeps"] = first_values.pop("epochs")
    monkeypatch.setitem(stored_settings._FIRST_VALUES, "ppo", first_values)
    monkeypatch.setitem(stored_settings._RENAMED, "ppo", {"sweeps": "epochs"})
    text = stored.record_file.read_text()

    folder.record_file.write_text(text.replace('"epochs": 1', '"sweeps": 1'))
    assert folder.record().settings == before
    assert fingerprint(before) == FINGERPRINTS["ppo"]
    folder.record_file.write_text(text.replace('"epochs": 1', '"sweeps": 3'))
    assert folder.record().settings.stages[0].epochs == 3


@pytest.mark.parametrize("config", FINGERPRINTS)
def test_the_command_of_a_stored_run_finds_its_settings_without_its_config(config):
    for given in (config, None):
        name, settings = chosen_settings(given, {}, RunFolder(RUNS / f"{config}-begun"))
        assert (name, fingerprint(settings)) == (config, FINGERPRINTS[config])


def test_a_users_config_resumes_with_the_defaults_that_its_run_began_with(tmp_path):
    """PPO in full mode now samples unless it is told not to."""
    folder, config = RunFolder(tmp_path), tmp_path / "mine.toml"
    text = RunFolder(RUNS / "full-begun").record_file.read_text()
    folder.record_file.write_text(text.replace('"samples": true', '"samples": false'))
    config.write_text('mode = "full"\n[[stages]]\nmethod = "ppo"\nsteps = 8e6')
    assert read_config(str(config)).network.samples
    assert chosen_settings(str(config), {}, folder)[1] == folder.record().settings
    config.write_text(config.read_text() + "\nepochs = 2")
    assert chosen_settings(str(config), {}, folder)[1].stages[0].epochs == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "full-curriculum", "vegas", "mixes"])
def test_a_stopped_run_ends_as_it_did_in_its_own_release(name, tmp_path):
    require(*TRAIN_EXTRA)
    import safetensors.numpy

    folder = RunFolder(shutil.copytree(RUNS / f"{name}-stopped", tmp_path / "run"))
    config, finished = folder.record().config, RunFolder(RUNS / f"{name}-finished")
    output_of("train", config, "--out", folder.path, "--resume", "--workers", 1)
    assert (folder.curve(), folder.baselines()) == (finished.curve(), finished.baselines())
    ours, theirs = (safetensors.numpy.load_file(run.policy_file) for run in (folder, finished))
    assert ours.keys() == theirs.keys()
    for key, weights in theirs.items():
        np.testing.assert_allclose(ours[key], weights, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "full-curriculum", "vegas", "mixes"])
def test_a_finished_run_opens_whole(name, tmp_path):
    require(*TRAIN_EXTRA)
    folder = RunFolder(shutil.copytree(RUNS / f"{name}-finished", tmp_path / "run"))
    settings = folder.record().settings
    assert load(folder.path, settings.rules).mode == settings.mode
    assert "trained" in output_of("train", "--out", folder.path, "--resume")
    assert json.loads(folder.evaluation_file.read_text()) == json.loads(
        (RUNS / f"{name}-finished" / "evaluation.json").read_text()
    )


def test_a_run_that_was_validated_on_the_held_out_mixes_says_so():
    stored = RunFolder(RUNS / "mixes-finished").record().settings
    assert stored.validation_games == stored.test_games
    assert "its policy is chosen on the held-out mixes" in stored.aids
