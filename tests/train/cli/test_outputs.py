"""No command writes over an input, another of its outputs or a file of a run."""

import os
import shutil
import subprocess
from pathlib import Path

import click
import pytest

from tests.processes import PATIENCE, SAMPLES, python_process
from tests.train.commands import RECORD, error_of, output_of
from trigon_train.cli import trigon
from trigon_train.cli.outputs import OUTPUT, RUN_FOLDER


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(RECORD, "game.json")
    shutil.copytree(SAMPLES / "run-v1", "runs/a")
    Path("runs/a/tensorboard").mkdir()
    Path("mine").mkdir()
    for name in ("model.zip", "weights.npz", "mine/agent.py", "runs/a/tensorboard/events"):
        Path(name).write_text("precious")


def refusal_of(*command):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before, error = contents(), error_of(*command)
    assert contents() == before
    return error


def as_it_is(name):
    return name


def roundabout(name):
    return Path.cwd() / "mine" / ".." / name


def symbolic_link(name):
    Path("link").symlink_to(name)
    return "link"


def hard_link(name):
    os.link(name, "link")
    return "link"


@pytest.mark.parametrize("way", [as_it_is, roundabout, symbolic_link, hard_link])
@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("eval greedy --file game.json --csv", "game.json"),
        ("eval sb3:model,as=mine --save", "model.zip"),
        ("eval greedy --reference mine.agent:make --csv", "mine/agent.py"),
        ("eval mine.agent:make,path=weights.npz --csv", "weights.npz"),
        ("score game.json,as=mine --save", "game.json"),
        ("solve game.json --csv", "game.json"),
        ("solve --deals 1 --csv", "runs/a/evaluation.json"),
        ("solve --deals 1 --csv", "runs/a/tensorboard/events"),
        ("replay game.json --gif", "game.json"),
        ("report runs --out", "runs/a/policy.safetensors"),
        ("report greedy --against sb3:model.zip --out", "model.zip"),
        ("study times --chart", "runs/a/run.json"),
    ],
)
def test_a_needed_file_is_refused_by_any_path(command, file, way):
    assert "would overwrite" in refusal_of(*command.split(), way(file))


@pytest.mark.parametrize("way", [as_it_is, roundabout, symbolic_link])
def test_two_outputs_need_a_file_each_even_before_it_exists(way):
    assert "a file each" in refusal_of("replay", "game.json", "--save", "x", "--gif", way("x"))


def test_a_file_that_a_run_has_yet_to_write_is_refused():
    chart = "runs/a/learning-curve.png"
    assert "a file of the run" in refusal_of("study", "times", "--chart", chart)
    assert "a file of the run" in refusal_of("train", "smoke", "--out", "runs/a/tensorboard")


def test_a_run_is_not_written_over_its_config():
    Path("mine/curve.json").write_text("seed = 1")
    assert "would overwrite" in refusal_of("train", "mine/curve.json", "--out", "mine")


@pytest.mark.parametrize("name", ["run.json", "greedy", "runs/a/game.json", os.devnull])
def test_any_other_file_is_written_again_and_again(name):
    for _ in range(2):
        assert f"Wrote {name}" in output_of("replay", "greedy", "--save", name)


@pytest.mark.slow
@pytest.mark.parametrize(("stream", "mode"), [("stdin", "rb"), ("stdout", "ab")])
def test_a_file_behind_a_standard_stream_is_refused(stream, mode):
    command = ("-m", "trigon_train", "solve", "-", "--csv", "game.json")
    with Path("game.json").open(mode) as file:
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, stream: file}
        with python_process(*command, **streams) as process:
            assert "standard" in process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, Path("game.json").read_bytes()) == (2, RECORD.read_bytes())


def test_every_path_that_a_command_writes_has_a_guarded_type():
    def parameters(command):
        yield from command.params
        for name in command.list_commands(None) if isinstance(command, click.Group) else ():
            yield from parameters(command.get_command(None, name))

    paths = {each.type for each in parameters(trigon) if isinstance(each.type, click.Path)}
    assert {kind for kind in paths if not kind.exists} == {OUTPUT, RUN_FOLDER}


@pytest.mark.parametrize(("reply", "replaced"), [("y", True), ("n", False), ("quit", False)])
def test_save_in_play_asks_before_it_replaces_a_file(reply, replaced):
    said = output_of("play", "--agent", "greedy", typed=f"save weights.npz\n{reply}\ny\n")
    assert "Replace it?" in said
    assert (Path("weights.npz").read_text() != "precious") == replaced


def test_save_in_play_leaves_a_run_alone():
    said = output_of("play", "--agent", "greedy", typed="save runs/a/run.json\ny\n")
    assert "a file of the run" in said
    assert Path("runs/a/run.json").read_bytes() == (SAMPLES / "run-v1/run.json").read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "replay greedy --solver-budget 5",
        "replay solver --seed 1",
        "study benchmark deals --rounds 2",
        "replay game.json --seed 1",
        "replay greedy --save x --fps 2",
        "replay greedy --save x --skip-draws",
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(command):
    option = command[command.rindex("--") :].split()[0]
    assert f"leave out {option}" in refusal_of(*command.split())
