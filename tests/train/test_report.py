"""`trigon report` as a command; test_report_page.py opens its page."""

import shutil

import pytest

from tests.train.commands import error_of, output_of
from tests.train.sample_runs import sample_run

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


def test_the_same_runs_give_the_same_page(run, html):
    assert html("run") == html("run", "./run")


def test_seeds_unfinished_runs_and_awkward_names_are_reported(run, html):
    (run / "evaluation.json").unlink()
    for name in ("many/seed-0", "many/seed-1", "heuristic", "bell\a"):
        shutil.copytree(run, name)
    text = html("many", "heuristic", "bell\a", "--losses", 0)
    for name in ("many/seed-0", "many/seed-1", "heuristic/", "bell\ufffd"):
        assert text.count(f"<td>{name}</td>") == 2
    assert text.count("(unfinished)") == 4
    assert "Lost, where" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "missing is not a run folder"),
        (["run", "--against", "nobody"], "unknown agent 'nobody'"),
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
