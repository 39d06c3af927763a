"""An interrupted `trigon eval` goes on from what it finished, unless an agent has changed."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import PATIENCE, python_process, wait_until
from tests.train.commands import result_of

AGENT = """
import os, time
from pathlib import Path
from types import SimpleNamespace
import numpy as np
import helper_of_mine

SCALE = float(os.environ.get("SCALE", 1))

class Agent:
    mode, games_at_once = "decisions", 10

    def __init__(self, seed, log, path, bias=0):
        self.generator, self.log, self.begun = np.random.default_rng(seed), log, False
        self.temperature = os.environ.get("TEMPERATURE")
        layer = SimpleNamespace(weights=np.full(3, int(os.environ.get("WEIGHT", 1))))
        self.network = SimpleNamespace(layers=[SimpleNamespace(inner=layer)])

    def act(self, observations, masks):
        if not self.begun:
            self.begun = True
            Path("read_late.txt").read_text()
            with open(self.log, "a") as log:
                log.write("x")
            if os.path.getsize(self.log) == 4:
                time.sleep(float(os.environ.get("HANG", 0)))
                raise KeyboardInterrupt
        return (self.generator.random(masks.shape) + masks).argmax(axis=1)
"""
NAME = "agent_of_mine:Agent,log=log.txt,path=weights.bin"
FILES = ("helper_of_mine.py", "weights.bin", "read_late.txt", "log.txt")
OPTIONS = ("--deals", 60, "--workers", 1, "--json", "--csv", "deals.csv", "--save", "wins.json")


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """The folder of kept work, beside a working folder with the user's files."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("TRIGON_UNFINISHED", str(tmp_path / "kept"))
    Path("agent_of_mine.py").write_text(AGENT)
    for file in FILES:
        Path(file).touch()
    yield tmp_path / "kept"
    forget_modules()


def forget_modules():
    for module in ("agent_of_mine", "helper_of_mine"):
        sys.modules.pop(module, None)


def run(*more, name=NAME):
    """The result, and the number of batches that the agent began. It stops the first run."""
    forget_modules()
    before = Path("log.txt").stat().st_size
    result = result_of("eval", "random", name, *OPTIONS, *more)
    return result, Path("log.txt").stat().st_size - before


def test_the_same_command_goes_on_to_the_result_of_an_unbroken_run(kept):
    stopped, _ = run()
    assert (stopped.exit_code, stopped.stdout) == (130, "")
    assert "What was finished is kept" in stopped.stderr
    assert {file.name for file in Path().iterdir()} == {"agent_of_mine.py", *FILES}

    resumed, batches = run()
    rows = Path("deals.csv").read_bytes()
    assert "Going on from an interrupted run" in resumed.stderr
    assert (batches, list(kept.iterdir())) == (3, [])
    unbroken, batches = run()
    assert (batches, unbroken.stderr) == (6, "")
    assert (unbroken.stdout, Path("deals.csv").read_bytes()) == (resumed.stdout, rows)


@pytest.mark.parametrize("file", ["agent_of_mine.py", *FILES[:3]])
def test_nothing_is_reused_once_a_file_of_the_agent_changes(file):
    run()
    Path(file).write_text(Path(file).read_text() + "# changed")
    assert run()[1] == 6


@pytest.mark.parametrize("variable", ["SCALE", "TEMPERATURE", "WEIGHT"])
def test_nothing_is_reused_once_a_value_that_it_holds_changes(variable, monkeypatch):
    run()
    monkeypatch.setenv(variable, "2")
    assert run()[1] == 6


@pytest.mark.parametrize(
    ("more", "name"),
    [
        (["--fresh"], NAME),
        (["--seed", 1], NAME),
        (["--first", 10], NAME),
        (["--game", "trigon_left"], NAME),
        ([], f"{NAME},bias=1"),
    ],
)
def test_another_command_starts_again(more, name):
    run()
    assert run(*more, name=name)[1] == 6


def test_a_piece_that_a_crash_cut_short_is_played_again(kept):
    run()
    for file in kept.glob("*/*"):
        file.write_bytes(file.read_bytes()[:-30])
    resumed, batches = run()
    assert (resumed.stdout, batches) == (run()[0].stdout, 6)


def test_a_folder_that_cannot_be_written_costs_only_the_keeping(kept):
    kept.touch()
    result = result_of("eval", "greedy", *OPTIONS)
    assert result.exit_code == 0
    assert result.stderr.count("Work cannot be kept") == 1


@pytest.mark.slow
@pytest.mark.ci_only
def test_sigterm_leaves_no_half_written_file_and_another_process_goes_on():
    command = ("-B", "-m", "trigon_train", "eval", NAME, *OPTIONS)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with python_process(*command, variables={"HANG": "1000"}, **quiet) as process:
        wait_until(lambda: Path("log.txt").stat().st_size == 4)
        process.terminate()
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert {file.name for file in Path().iterdir()} == {"agent_of_mine.py", *FILES}
    with python_process(*command, **quiet) as process:
        assert process.wait(PATIENCE) == 0
    assert Path("log.txt").stat().st_size == 4 + 3
