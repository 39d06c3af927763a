"""`trigon eval` and `score` go on from what they finished, unless an agent may have changed."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.agents.positions import untrained_policy
from tests.optional import require
from tests.processes import PATIENCE, python_process, wait_until
from tests.train.commands import result_of
from trigon_agents.evaluation.batches import Batch

AGENT = """
import os, time

class Agent:
    mode = "decisions"

    def act(self, observations, masks):
        open("begun", "w").close()
        time.sleep(float(os.environ.get("HANG", 0)))
        return masks.argmax(axis=1)
"""
OPTIONS = ("--deals", 60, "--workers", 1, "--json", "--csv", "deals.csv", "--save", "wins.json")
MINE = "tests.agents.users:First"
BATCHES_OF_RANDOM = 8


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """The folder of kept work, beside an empty working folder."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("TRIGON_UNFINISHED", str(tmp_path / "kept"))
    return tmp_path / "kept"


def run(*arguments, stop=False, command="eval", options=OPTIONS):
    """The result, and the agent of each batch played. `stop` is Ctrl-C as the reference begins."""
    played, play = [], Batch.play

    def watched(batch, *more):
        if (name := batch.player.entrant.name) != "heuristic":
            played.append(name)
        elif stop:
            raise KeyboardInterrupt
        return play(batch, *more)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Batch, "play", watched)
        return result_of(command, *arguments, *options), played


def test_a_score_goes_on_too(kept):
    keywords = {"command": "score", "options": ("--deals", 30, "--workers", 1, "--json")}
    assert run("greedy", "heuristic", stop=True, **keywords)[0].exit_code == 130
    resumed, played = run("greedy", "heuristic", **keywords)
    assert (played, list(kept.iterdir())) == ([], [])
    unbroken, played = run("greedy", "heuristic", **keywords)
    assert (resumed.stdout, set(played)) == (unbroken.stdout, {"greedy"})


def test_the_same_command_goes_on_and_plays_only_a_users_code_again(kept):
    stopped, _ = run("random", MINE, stop=True)
    assert (stopped.exit_code, stopped.stdout, list(Path().iterdir())) == (130, "", [])
    assert "What was finished is kept" in stopped.stderr

    resumed, played = run("random", MINE)
    rows = Path("deals.csv").read_bytes()
    assert "Going on from an interrupted run" in resumed.stderr
    assert (played, list(kept.iterdir())) == ([MINE], [])
    unbroken, played = run("random", MINE)
    assert (len(played), unbroken.stderr) == (BATCHES_OF_RANDOM + 1, "")
    assert (unbroken.stdout, Path("deals.csv").read_bytes()) == (resumed.stdout, rows)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "played_again"), [(0, []), (1, ["policy"])])
def test_the_games_of_a_policy_file_are_kept_while_its_bytes_are_the_same(seed, played_again):
    require("torch", "safetensors")
    first_bytes = untrained_policy(Path("policy"), seed=0).read_bytes()
    run("policy", stop=True)
    assert (untrained_policy(Path("policy"), seed=seed).read_bytes() == first_bytes) == (seed == 0)
    assert run("policy")[1] == played_again


@pytest.mark.parametrize(
    "command",
    [
        ["random", "--fresh"],
        ["random", "--seed", 1],
        ["random", "--first", 8],
        ["random", "--game", "trigon_left"],
        ["random,mode=onward"],
    ],
)
def test_another_command_starts_again(command):
    run("random", stop=True)
    assert len(run(*command)[1]) == BATCHES_OF_RANDOM


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-30])


def without_an_array(file):
    with np.load(file) as opened:
        arrays = {name: opened[name] for name in opened if name != "arr_8"}
    np.savez(file, **arrays)


@pytest.mark.parametrize("damage", [cut_short, without_an_array, np.savez])
def test_a_damaged_piece_is_played_again(kept, damage):
    run("random", stop=True)
    damage(next(kept.glob("*/*")))
    resumed, played = run("random")
    assert (resumed.stdout, played) == (run("random")[0].stdout, ["random"])


def test_an_interruption_while_a_piece_is_written_leaves_no_piece(kept, monkeypatch):
    def half_written(file, *arrays, **named):
        file.write(b"PK")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", half_written)
    assert run("random")[0].exit_code == 130
    assert list(kept.glob("*/*")) == []


def test_a_folder_that_cannot_be_written_costs_only_the_keeping(kept):
    kept.touch()
    result = result_of("eval", "greedy", *OPTIONS)
    assert result.exit_code == 0
    assert result.stderr.count("Work cannot be kept") == 1


@pytest.mark.slow
@pytest.mark.ci_only
def test_sigterm_leaves_no_half_written_file_and_another_process_goes_on():
    Path("agent_of_mine.py").write_text(AGENT)
    command = ("-m", "trigon_train", "eval", "random", "agent_of_mine:Agent", *OPTIONS)
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with python_process(*command, variables={"HANG": "1000"}, **pipes) as process:
        wait_until(Path("begun").exists)
        process.terminate()
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert {file.name for file in Path().iterdir()} <= {"agent_of_mine.py", "begun", "__pycache__"}
    with python_process(*command, **pipes) as process:
        assert "Going on from an interrupted run" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0
