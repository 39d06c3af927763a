"""`trigon report` as a command; test_report_page.py opens its page."""

import base64
import re
import shutil
from html import unescape
from pathlib import Path

import pytest

from tests.train.commands import error_of, output_of, result_of
from tests.train.sample_runs import SAMPLES, sample_run
from tests.train.training.test_own_network import NET, own_config
from trigon_env.envs.tasks import HELD_OUT_MIXES
from trigon_train.training.run_folder import RunFolder

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(tmp_path):
    return sample_run(tmp_path / "run")


@pytest.fixture
def html(tmp_path):
    def report_on(*arguments):
        output_of("report", *arguments, "--deals", 16, "--against", "greedy", "--workers", 1)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return report_on


@pytest.mark.ci_only
def test_the_same_runs_give_the_same_page(run, html):
    assert html("run") == html("run", "./run")


def test_seeds_unfinished_runs_and_awkward_names_are_reported(run, html):
    (run / "evaluation.json").unlink()
    for name in ("many/seed-0", "many/seed-1", "heuristic", "bell\a"):
        shutil.copytree(run, name)
    text = html("many", "heuristic", "bell\a", "--losses", 0)
    for name in ("many/seed-0", "many/seed-1", "heuristic/", "bell\ufffd"):
        assert all(name in names_in(text, kind)[0] for kind in ("runs", "comparison", "ranking"))
    assert text.count("(unfinished)") == 4
    assert "Lost, where" not in text


def names_in(text, table):
    """The first column of each such table."""
    tables = re.findall(f'<table class="{table}">.*?</table>', text, re.DOTALL)
    return [re.findall("<td>(.*)</td>", each) for each in tables]


@pytest.mark.ci_only
def test_a_parent_folder_gives_its_runs_at_any_depth(html, tmp_path):
    for name in ("a", "b/seed-10", "b/seed-2", "waiting", ".hidden"):
        sample_run(f"runs/{name}")
    Path("runs/waiting/policy.safetensors").unlink()
    Path("runs/b/up").symlink_to(tmp_path / "runs")
    assert names_in(html("runs", "runs/a", "--losses", 0), "runs") == [
        ["runs/a", "runs/b/seed-2", "runs/b/seed-10"]
    ]
    assert names_in(html("runs/b,as=mine", "--losses", 0), "runs")[0][0] == "mine/seed-2"


@pytest.mark.ci_only
def test_a_run_may_be_the_reference_and_the_solver_may_be_left_out(run, html):
    text = html("run", "random,as=dice", "--reference", "./run", "--solver-budget", 0)
    assert names_in(text, "comparison") == [["run", "dice", "greedy"]]
    assert "points over run" in text


@pytest.fixture
def left():
    left = sample_run("left", game="trigon_left")
    shutil.copy(SAMPLES / "policies-v1/trigon_left-suits.safetensors", left / "policy.safetensors")


def test_a_run_is_a_reference_or_a_rival_only_in_its_own_games_section(run, left, html):
    shutil.copytree("left", "rival")
    text = html("run", "left", "--reference", "run", "--against", "rival", "--losses", 0)
    assert names_in(text, "comparison") == [
        ["run", "greedy", "solver (ceiling)"],
        ["left", "heuristic", "rival", "greedy", "solver (ceiling)"],
    ]
    assert re.findall("<th>points over (.*?)</th>", text) == ["run", "heuristic"]


def test_random_plays_the_mode_of_the_runs(run, html):
    assert "random plays decisions mode." in html("run", "--against", "random", "--losses", 0)
    sample_run("other", mode="useful")
    names = names_in(html("run", "other", "--against", "random", "--losses", 0), "comparison")[0]
    assert names[3:5] == ["random, decisions mode", "random, useful mode"]


@pytest.mark.ci_only
def test_a_run_of_a_task_stands_under_it_and_is_played_on_it(html):
    task, small = (
        "Patience/Mixes-v0",
        (
            "stages.0.steps=256",
            "stages.0.envs=64",
            "stages.0.steps_per_env=4",
            "stages.0.batch_size=128",
            "validation.deals=37",
            "evaluation.deals=16",
        ),
    )
    output_of("train", task, "--out", "mixes", *(f"--set={each}" for each in small), "--workers", 1)
    text = html("mixes", "--against", "random", "--losses", 1, "--solver-budget", 0)
    assert re.findall("<h2>(.*)</h2>", text) == [task]
    assert "trained on 37 mixes and tested on the 11 held out" in text
    assert "random plays useful mode." in text
    assert all(rules.name in text for rules in HELD_OUT_MIXES)
    assert HELD_OUT_MIXES[3].name in output_of(
        "replay", "mixes", "--deal", 3, "--save", "game.json"
    )


def test_a_missing_curve_is_named(run):
    (run / "curve.json").unlink()
    result = result_of("report", "run", "--deals", 8, "--losses", 0, "--workers", 1)
    assert "curve.json is missing" in result.stderr
    assert "run has no learning curve" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.ci_only
def test_a_run_says_what_it_is_and_its_curve_has_the_baselines(html):
    output_of("train", "smoke", "--out", "new", "--workers", 1)
    text, folder = html("new", "--losses", 0), RunFolder("new")
    assert " ".join(folder.record().settings.description()) in unescape(text)
    curves = base64.b64decode(re.findall('src="data:.*?,(.*?)"', text)[0]).decode()
    assert all(name in curves for name in ("random", "heuristic", "solver"))


@pytest.mark.ci_only
def test_each_game_gets_a_section_in_which_other_agents_play_too(run, left, html):
    text = html("run", "random", "left", "--losses", 0)
    assert re.findall("<h2>(.*)</h2>", text) == ["trigon", "trigon_left"]
    assert names_in(text, "runs") == [["run"], ["left"]]
    assert [names[:2] for names in names_in(text, "comparison")] == [
        ["run", "random"],
        ["random", "left"],
    ]


@pytest.mark.ci_only
def test_a_run_with_the_users_network_is_reported_once_that_is_named(html, tmp_path):
    config = own_config(tmp_path, NET)
    output_of("train", config, "--out", "runs/own", "--workers", 1)
    assert f"network={NET}" in error_of("report", "runs")
    assert names_in(html(f"runs,network={NET}"), "runs") == [[f"runs/own,network={NET}"]]


def test_the_runs_of_the_first_release_are_reported(html):
    runs = [str(SAMPLES / name) for name in ("run-v1", "run-v1-unfinished")]
    assert names_in(html(*runs, "--losses", 0), "runs") == [runs]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "unknown agent 'missing'"),
        (["run", "--against", "nobody"], "unknown agent 'nobody'"),
        (["run", "--reference", "nobody"], "unknown agent 'nobody'"),
        (["run,as=x", "greedy,as=x"], "two different agents are called x"),
        (["run", "--out", "no/report.html"], "no/report.html: No such file"),
    ],
)
def test_a_mistake_gets_its_cause(run, arguments, cause):
    assert cause in error_of("report", *arguments)


@pytest.mark.parametrize("file", ["run.json", "curve.json", "policy.safetensors"])
def test_a_damaged_run_is_named_and_the_old_page_stays(run, tmp_path, file):
    (run / file).write_text("{")
    (tmp_path / "report.html").write_text("old")
    assert f"{file} is damaged" in error_of("report", "run")
    assert (tmp_path / "report.html").read_text() == "old"


def test_a_run_without_a_policy_is_told_to_resume(run):
    (run / "policy.safetensors").unlink()
    assert "has no policy yet" in error_of("report", "run")
