"""`trigon score`."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from tests.processes import SAMPLES
from tests.train.commands import error_of, output_of
from tests.train.sample_runs import sample_run
from trigon_agents import published, score
from trigon_env import TASKS

QUICK = ("--deals", 20, "--workers", 1)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(*arguments):
    return list(csv.DictReader(io.StringIO(output_of("score", *arguments, "--format", "csv"))))


def test_alone_it_prints_the_published_table():
    results, text = published(), output_of("score")
    assert json.loads(output_of("score", "--json")) == results
    assert re.search(r"\| examples/planner.py +\| planning \| +3 .* 2,000 test deals", text)
    assert re.search(rf"\| heuristic .* {results['heuristic']['score']:.3f} \(", text)
    rows = rows_of()
    assert len(rows) == len(results) * len(TASKS)
    for row in rows:
        result = results[row["agent"]]
        assert float(row["win_rate_high"]) == result["tasks"][row["task"]]["interval"][1]
        assert float(row["overall"]) == result["score"]


def test_it_prints_and_saves_what_python_returns():
    printed = json.loads(output_of("score", "greedy", *QUICK, "--json", "--save", "a.json"))
    assert printed == score("greedy", 20, workers=1) == json.loads(Path("a.json").read_text())
    text = output_of("score", "a.json", "--chart", "a.png")
    assert " 20 test deals |" in text and "| heuristic " in text
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_agents_and_files_of_one_name_are_one_method():
    output_of("score", "greedy,as==a|b", "random", "--task", TASKS[1], *QUICK, "--save", "a.json")
    rows = rows_of("a.json", "heuristic,as==a|b", "--task", TASKS[1], "--task", TASKS[2], *QUICK)
    assert [(row["agent"], row["seeds"], row["overall"]) for row in rows[:3]] == [
        ("'=a|b", "2", ""),
        ("'=a|b", "1", ""),
        ("random", "1", ""),
    ]
    assert "random (published)" in {row["agent"] for row in rows}
    output = output_of("score", "a.json")
    assert r"=a\|b has no overall score: it played 1 of 8 tasks." in output
    assert "random (published)" in next(
        line for line in output.split("\n") if ", random is" in line
    )


def seeds_by_agent(*arguments):
    rows = (row for row in rows_of(*arguments) if row["deals"] == "5")
    return {row["agent"]: int(row["seeds"]) for row in rows}


def test_files_join_only_under_a_name_that_the_user_gave():
    for file, name in [("a", None), ("b", None), ("c", "mine"), ("d", "mine")]:
        score({TASKS[1]: "random"}, 5, name=name, seed=ord(file), save=f"{file}.json")
    Path("link.json").symlink_to("c.json")
    assert seeds_by_agent("a.json", "b.json") == {"policy (a.json)": 1, "policy (b.json)": 1}
    assert seeds_by_agent("a.json", "./a.json") == {"policy": 1}
    assert seeds_by_agent("a.json,as=x", "b.json,as=x", "./b.json,as=x") == {"x": 2}
    assert seeds_by_agent("c.json", "d.json", "link.json") == {"mine": 2}
    assert seeds_by_agent("c.json", "d.json,as=yours") == {"mine": 1, "yours": 1}


def test_it_says_which_published_rows_yours_is_above_and_below():
    text = output_of("score", "heuristic,as=mine", "--deals", 200, "--workers", 1)
    above, below, alike = re.search(r"^mine is (.*); (.*); (.*)\.$", text, re.MULTILINE).groups()
    assert above.startswith("significantly above") and "random" in above
    assert below.startswith("significantly below") and "expert" in below
    assert alike.startswith("not told apart from") and "heuristic" in alike


def test_an_option_works_on_a_file_or_is_refused():
    score("greedy", 20, save="a.json")
    part = json.loads(output_of("score", "a.json", "--task", TASKS[1], "--deals", 5, "--json"))
    assert part["tasks"] == score({TASKS[1]: "greedy"}, 5)["tasks"]
    for options, cause in [
        (("--deals", 21), "not on all of 0 to 20"),
        (("--split", "validation"), "has test deals"),
        (("--seed", 1), "leave out --seed"),
        (("--workers", 1), "leave out --workers"),
        (("--track", "sample"), "leave out --track"),
        (("--json", "--format", "csv"), "leave out --format"),
        (("--save", "./a.json"), "would overwrite a.json"),
    ]:
        assert cause in error_of("score", "a.json", *options)
    assert "holds only counts" in error_of("score", SAMPLES / "score-v1.json", "--deals", 5)


def test_an_evaluation_of_a_task_has_a_score():
    output_of("eval", "greedy", "--game", TASKS[1], *QUICK, "--save", "a.json")
    scores = json.loads(output_of("score", "a.json", "--json"))
    assert scores["greedy"]["tasks"] == score({TASKS[1]: "greedy"}, 20)["tasks"]


@pytest.mark.slow
def test_a_run_plays_its_own_task_and_brings_its_curve():
    points = json.loads((sample_run("run") / "curve.json").read_text())["points"]
    tasks = json.loads(output_of("score", "run", *QUICK, "--json"))["tasks"]
    assert list(tasks) == ["Patience/Trigon-v0"]
    curve = [[point["steps"], point["wins"] / point["deals"]] for point in points]
    assert tasks["Patience/Trigon-v0"]["curves"] == [curve]
    assert "run plays only trigon" in error_of("score", "run", "--task", TASKS[1])


def test_a_stored_score_opens():
    row = rows_of(SAMPLES / "score-v1.json")[0]
    assert (row["agent"], row["seeds"], row["steps"]) == ("mine", "2", "500")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 3', "newer trigon-env"),
        ('"deals": 100', '"deals": 1', "more wins than deals"),
        ('"deals": 100', f'"deals": {10**30}', "less than or equal to 10000000"),
        ("Vegas", "Reno", "unknown task"),
        (r'"wins": \[', '"wins": [0, ', "differ in their number of seeds"),
        ('"wins": ', '"won": ', "is damaged"),
        ('"tasks"', '"games"', "is not from score"),
        ("(?s).*", "[]", "is not from score"),
        ("(?s).*", "{}", "is not from score"),
        ("}", "", "is damaged"),
    ],
)
def test_a_damaged_file_is_named(old, new, cause):
    Path("a.json").write_text(re.sub(old, new, (SAMPLES / "score-v1.json").read_text(), count=1))
    assert re.match(f"Error: a.json .*{cause}", error_of("score", "a.json"))
