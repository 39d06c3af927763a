"""The command in an install that has no optional package."""

import json
import subprocess

import pytest

from tests.processes import PATIENCE, python_process

pytestmark = pytest.mark.slow

PROGRAM = """
import json, sys
absent = "torch stable_baselines3 sb3_contrib tensorboard distributed psutil pyspiel"
class Without:
    def find_spec(name, *_):
        if name in absent.split():
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Without)
from tests.train.commands import result_of
results = {command: result_of(*command.split()) for command in sys.argv[1:]}
print(json.dumps({command: [each.exit_code, each.output] for command, each in results.items()}))
"""
OUTCOMES = {
    "--help": (0, "train"),
    "eval random search --deals 8 --budget 9": (0, "solver (ceiling)"),
    "solve --deals 8": (0, "8 deals"),
    "train smoke --out run": (2, "its 'train' extra"),
    "eval pretrained": (2, "its 'train' extra"),
    "solve --deals 8 --cluster 127.0.0.1:0": (2, "its 'cluster' extra"),
    "study benchmark": (2, "its 'benchmark' extra"),
}


@pytest.mark.ci_only
def test_a_command_works_or_names_the_extra_that_it_needs(tmp_path):
    with python_process("-c", PROGRAM, *OUTCOMES, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        results = json.loads(process.communicate(timeout=PATIENCE)[0])
    for command, (status, words) in OUTCOMES.items():
        assert results[command][0] == status, results[command]
        assert words in results[command][1]
    assert list(tmp_path.iterdir()) == []
