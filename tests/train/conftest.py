import pytest

from tests.optional import require
from tests.train.commands import output_of

TRAIN_EXTRA = ("sb3_contrib", "tensorboard", "safetensors", "filelock")


@pytest.fixture(scope="session")
def smoke_run(tmp_path_factory):
    """A finished run of the smoke config. Copy it before changing it."""
    require(*TRAIN_EXTRA)
    folder = tmp_path_factory.mktemp("runs") / "smoke"
    output_of("train", "smoke", "--out", folder, "--workers", 1)
    return folder


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs `trigon train` in an empty working folder, and returns what it printed."""
    require(*TRAIN_EXTRA)
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: output_of("train", *arguments, "--workers", 1)
