import pytest
from click.testing import CliRunner


@pytest.fixture(scope="session")
def smoke_run(tmp_path_factory):
    """A finished run of the smoke config. Copy it before changing it."""
    from trigon_train.cli import trigon

    folder = tmp_path_factory.mktemp("runs") / "smoke"
    result = CliRunner().invoke(trigon, ["train", "smoke", "--out", str(folder), "--workers", "1"])
    assert result.exit_code == 0, result.output
    return folder
