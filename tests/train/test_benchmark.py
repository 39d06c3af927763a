"""The parts of `trigon study benchmark` run. No test depends on how fast."""

import pytest

from tests.optional import require
from tests.train.commands import output_of
from tests.train.tiny import tiny_config
from trigon_env import GAMES
from trigon_train.training.config_file import read_config

pytestmark = pytest.mark.slow


@pytest.fixture
def costs():
    require("psutil")
    from trigon_train.studies import costs

    return costs


def test_the_command_prints_every_path(costs, monkeypatch):
    require("pyspiel")
    from trigon_train.studies import speed

    step_rates = speed.step_rates
    monkeypatch.setattr(speed, "step_rates", lambda scale, rounds: step_rates(0.001, 1))
    monkeypatch.setattr(costs, "start_up_seconds", lambda rounds: (9.0, 0.5))
    monkeypatch.setattr(costs, "environment_share", lambda rounds: 0.125)
    monkeypatch.setattr(costs, "command_cost", lambda *words: costs.Cost(2.0, 345_000_000))
    printed = output_of("study", "benchmark", "--quick")
    paths = [f"{game}, {size}" for game in GAMES for size in ("one game", "1,024 games")]
    for words in (*paths, speed.PEER, "CartPole", "every core busy", "0.50 s", "12.5%", "345"):
        assert words in printed


def test_start_up_is_measured_first_with_an_empty_cache(costs, monkeypatch):
    program = (
        "import os, pathlib; cache = pathlib.Path(os.environ['NUMBA_CACHE_DIR'], 'kernels')\n"
        "assert cache.exists() or not any(cache.parent.iterdir())\ncache.touch()"
    )
    monkeypatch.setattr(costs, "_FIRST_STEP", program)  # Compiling would take many seconds.
    assert min(costs.start_up_seconds(2)) > 0


def test_a_command_is_measured_and_its_failure_is_reported(costs):
    assert costs.command_cost("solve", "--deals", "8").peak_bytes > 10**7
    with pytest.raises(ChildProcessError, match="trigon fly failed"):
        costs.command_cost("fly")


def test_the_environments_share_of_training_is_a_share(costs, train, tmp_path, monkeypatch):
    tiny = read_config(str(tiny_config(tmp_path, mode="full")))
    monkeypatch.setattr(costs, "read_config", lambda name: tiny)
    assert 0 < costs.environment_share(1) < 1
