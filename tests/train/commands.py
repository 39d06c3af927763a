"""Running the `trigon` command in this process."""

from click.testing import CliRunner

from tests.processes import SAMPLES
from trigon_train.cli import trigon

RECORD = SAMPLES / "record-v1.json"


def result_of(*arguments, typed=None):
    return CliRunner().invoke(trigon, list(map(str, arguments)), typed, catch_exceptions=False)


def output_of(*arguments, typed=None):
    result = result_of(*arguments, typed=typed)
    assert result.exit_code == 0, result.output
    return result.stdout


def error_of(*arguments, typed=None):
    result = result_of(*arguments, typed=typed)
    assert result.exit_code == 2, result.output
    return result.stderr
