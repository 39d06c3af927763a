"""Runs that are stopped, killed or damaged, and `--resume`."""

import errno
import json
import os
import shutil
import signal
import subprocess
from itertools import count
from pathlib import Path

import pytest

from tests.optional import require
from tests.processes import PATIENCE, python_process
from tests.train.commands import error_of, output_of, result_of
from tests.train.conftest import TRAIN_EXTRA
from tests.train.tiny import IMITATION, PLAYOUTS, PPO, policy_of, tiny_config, weights_of
from trigon_agents import load
from trigon_train.training.run_folder import RunFolder

pytestmark = pytest.mark.slow

STAGES = (
    IMITATION | {"teacher": "greedy", "mode": "full"},
    PLAYOUTS,
    PPO | {"solver_shaping": True, "critic_sees_all": True, "winnable_only": True},
)

# The real command, with a checkpoint every round, which halts in the middle of one write.
HALTING = """
import itertools, os, sys, time
from trigon_train import cli
from trigon_train.training import trainer
trainer.CHECKPOINT_SECONDS, halt_at, writes = 0, int(sys.argv.pop(1)), itertools.count()
def fsync(file):
    if next(writes) == halt_at:
        print("halted", flush=True)
        while True:
            time.sleep(0.01)
os.fsync = fsync
cli.main()
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    require(*TRAIN_EXTRA)
    folder = tmp_path_factory.mktemp("unbroken")
    config = tiny_config(folder, *STAGES, times=2)
    output_of("train", config, "--out", folder / "run", "--seed", 3, "--workers", 1)
    return folder / "run"


@pytest.fixture
def start(unbroken, train):
    """The arguments that made the unbroken run, for the folder `run`."""
    return "train", unbroken.with_name("tiny.toml"), "--out", "run", "--seed", 3, "--workers", 1


def logged(run):
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    return [
        (event.step, value.tag, repr(value.simple_value))
        for file in sorted((run / "tensorboard").iterdir())
        for event in LegacyEventFileLoader(str(file)).Load()
        for value in event.summary.value
    ]


def assert_same_run(run, unbroken):
    assert policy_of(run) == policy_of(unbroken)
    assert weights_of(run) == weights_of(unbroken)
    assert logged(run) == logged(unbroken)
    assert RunFolder(run).curve() == RunFolder(unbroken).curve()
    assert RunFolder(run).baselines() == RunFolder(unbroken).baselines()
    assert RunFolder(run).evaluation() == RunFolder(unbroken).evaluation()
    assert list(run.rglob("*.partial")) == []


def stop_with_a_full_disk(start, write):
    from trigon_train.training import trainer

    writes = count()

    def fsync(file):
        if next(writes) >= write:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(os, "fsync", fsync)
        return error_of(*start)


def test_the_logs_have_each_step_once(unbroken):
    entries = [(step, tag) for step, tag, _ in logged(unbroken)]
    assert len(set(entries)) == len(entries)
    rounds = [step for step, tag in entries if tag == "train/learning_rate"]
    assert rounds == list(range(128, 1537, 128))
    assert [step for step, tag in entries if tag == "validation/win_rate"] == [0, 768, 1536]


def test_the_logs_have_a_level_line_for_each_baseline(unbroken):
    baselines = RunFolder(unbroken).baselines()
    assert list(baselines) == ["random, decisions mode", "heuristic", "solver"]
    for label, rate in baselines.items():
        line = [(step, float(y)) for step, tag, y in logged(unbroken) if tag.endswith(label)]
        assert line == [(step, pytest.approx(rate)) for step in (0, 768, 1536)]


@pytest.mark.parametrize(
    ("stop", "write", "status"),
    [(signal.SIGINT, 13, 130), (signal.SIGTERM, 18, 143), (signal.SIGKILL, 30, -9)],
    ids=["SIGINT", "SIGTERM", "SIGKILL"],
)
@pytest.mark.ci_only
def test_a_run_goes_on_exactly_after_a_signal(
    start, unbroken, train, tmp_path, stop, write, status
):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts background jobs, perhaps these tests, with SIGINT ignored.
    program = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)" + HALTING
    with python_process("-c", program, write, *start, **pipes) as process:
        assert process.stdout.readline() == "halted\n"
        assert "another process is training in run" in error_of(*start, "--resume")
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == status
    train("--out", "run", "--resume")
    assert_same_run(tmp_path / "run", unbroken)


# The record, the first checkpoint, the first policy, the ends of stages, and the last files.
@pytest.mark.parametrize(
    "write",
    [3, 14, 37, *(pytest.param(n, marks=pytest.mark.ci_only) for n in (0, 2, 13, 20, 27, 36, 40))],
)
def test_a_full_disk_is_named_and_loses_nothing(start, unbroken, tmp_path, write):
    error = stop_with_a_full_disk(start, write)
    assert "Error: run/" in error
    assert "No space left on device" in error
    if write > 3:
        assert load("run").mode == "decisions"
    output_of(*start, "--resume")
    assert_same_run(tmp_path / "run", unbroken)


@pytest.fixture(scope="module")
def stopped(unbroken):
    """The same run, stopped in its last stage."""
    run = unbroken.with_name("stopped")
    start = "train", unbroken.with_name("tiny.toml"), "--out", run, "--seed", 3, "--workers", 1
    stop_with_a_full_disk(start, 31)
    return run


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]],
    ids=["emptied", "one bit"],
)
def test_the_checkpoint_before_a_damaged_one_is_used(start, unbroken, stopped, tmp_path, damage):
    shutil.copytree(stopped, tmp_path / "run")
    file = RunFolder("run").checkpoint_file
    file.write_bytes(damage(file.read_bytes()))
    result = result_of(*start, "--resume")
    assert "is damaged" in result.stderr
    assert "going on from the one before it" in result.stderr
    assert_same_run(tmp_path / "run", unbroken)


@pytest.fixture
def copy(unbroken, train, tmp_path):
    return RunFolder(shutil.copytree(unbroken, tmp_path / "run"))


def test_two_damaged_checkpoints_leave_the_policy(copy, unbroken):
    copy.evaluation_file.unlink()
    for file in (copy.checkpoint_file, copy.earlier_checkpoint_file):
        file.write_bytes(file.read_bytes()[:500])
    assert "checkpoint.safetensors is damaged" in error_of("train", "--out", "run", "--resume")
    assert policy_of(copy.path) == policy_of(unbroken)


def emptied(path):
    path.write_bytes(b"")


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize("damage", [Path.unlink, cut_short])
@pytest.mark.parametrize("name", ["policy.safetensors", "curve.json", "learning-curve.png"])
def test_a_finished_run_gets_a_lost_file_back(copy, unbroken, name, damage):
    damage(copy.path / name)
    result = result_of("train", "--out", "run", "--resume")
    assert f"run/{name} is " in result.stderr
    assert (copy.path / name).read_bytes() == (unbroken / name).read_bytes()
    assert_same_run(copy.path, unbroken)


def test_a_lost_policy_is_trained_again_from_the_earlier_checkpoint(copy, unbroken, train):
    emptied(copy.policy_file)
    emptied(copy.checkpoint_file)
    train("--out", "run", "--resume")
    assert_same_run(copy.path, unbroken)


def test_a_lost_record_comes_back_from_the_runs_config(copy, start, unbroken):
    copy.record_file.unlink()
    error = error_of("train", "--out", "run", "--resume")
    assert "run.json is missing" in error
    assert "--seed 3" in error
    output_of(*start, "--resume")
    assert copy.record().settings == RunFolder(unbroken).record().settings


def test_a_run_without_checkpoints_needs_only_its_policy(copy, unbroken, train):
    for file in (*copy.checkpoint_files(), copy.evaluation_file):
        file.unlink()
    train("--out", "run", "--resume")
    assert (copy.evaluation(), copy.checkpoint_files()) == (RunFolder(unbroken).evaluation(), [])
    copy.policy_file.unlink()
    error = error_of("train", "--out", "run", "--resume")
    assert "policy.safetensors is missing, and there is no checkpoint" in error


@pytest.mark.parametrize(
    "change",
    [{"deals": 0}, {"wins": -1}, {"wins": 21}, {"steps": -1}, {"steps": 10**400}, {"wins": None}],
    ids=range(6),
)
def test_a_curve_that_cannot_be_is_named(tmp_path, change):
    point = {"steps": 0, "wins": 0, "deals": 20} | change
    (tmp_path / "curve.json").write_text(json.dumps({"format": 1, "points": [point]}))
    with pytest.raises(ValueError, match=r"curve\.json is damaged: points\.0"):
        RunFolder(tmp_path).curve()


def test_the_checkpoint_of_another_run_is_refused(copy):
    copy.evaluation_file.unlink()
    copy.record_file.write_text(copy.record_file.read_text().replace('"seed": 3', '"seed": 4'))
    assert "made with other settings" in error_of("train", "--out", "run", "--resume")


@pytest.mark.parametrize("name", ["run.json", "evaluation.json"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 1}', "is damaged"),
        ('{"format": 99}', "is from a newer trigon-env"),
    ],
)
def test_a_damaged_file_is_named(copy, name, text, cause):
    (copy.path / name).write_text(text)
    assert f"{name} {cause}" in error_of("train", "--out", "run", "--resume")


def test_a_finished_run_prints_its_result_and_changes_nothing(copy, unbroken, train):
    def files():
        return {path: path.stat().st_mtime_ns for path in copy.path.rglob("*")}

    before, printed = files(), train("--out", "run", "--resume")
    assert "trained" in printed
    assert train(unbroken.with_name("tiny.toml"), "--out", "run", "--resume") == printed
    assert "run already holds a run: add --resume" in error_of("train", "--out", "run")
    assert "is a file" in error_of("train", "--out", copy.record_file)
    assert files() == before


@pytest.mark.parametrize(
    ("stages", "settings", "difference"),
    [
        (STAGES, {"seed": 4}, "seed was 3 and is now 4"),
        (STAGES, {"network": {"width": 9}}, "network.width was 8 and is now 9"),
        (STAGES[:2], {}, "the number of stages was 3 and is now 2"),
        ((*STAGES[:2], PLAYOUTS), {}, "stages[3].method was 'ppo' and is now 'playouts'"),
        ((STAGES[0] | {"steps": 9}, *STAGES[1:]), {}, "stages[1].steps was 512 and is now 9"),
    ],
)
def test_other_settings_are_named(copy, tmp_path, stages, settings, difference):
    config = tiny_config(tmp_path, *stages, times=2, **settings)
    error = error_of("train", config, "--out", "run", "--resume")
    assert error == f"Error: cannot resume run: {difference}\n"
