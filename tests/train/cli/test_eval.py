"""`trigon eval`."""

import csv
import json

import pytest

from tests.train.commands import error_of, output_of, result_of
from trigon_agents import evaluate
from trigon_agents.results.tables import as_text_cell
from trigon_env import deal_layout, pysol_layout

USERS = "tests.agents.users"


def json_of(*arguments):
    return json.loads(output_of("eval", *arguments, "--json", "--workers", 1))


def test_the_json_is_what_evaluate_returns():
    printed = json_of("random", "greedy", "--game", "trigon_left", "--deals", 90, "--first", 7)
    assert printed == evaluate(["random", "greedy"], "trigon_left", deals=90, first=7, workers=1)
    assert (printed["deals"], printed["first"]) == (90, 7)
    assert [agent["name"] for agent in printed["agents"]] == ["random", "greedy"]


def test_the_table_adds_the_heuristic_and_the_ceiling():
    lines = output_of("eval", "greedy", "--deals", 1000, "--workers", 1).splitlines()
    assert lines[0] == "trigon, 1,000 deals (0 to 999)"
    assert [line.split()[0] for line in lines[4:7]] == ["greedy", "heuristic", "solver"]
    assert f"{json_of('greedy', '--deals', 1000)['agents'][0]['win_rate']:.2%}" in lines[4]


def test_unknown_deals_make_the_ceiling_a_range():
    arguments = ("greedy", "--game", "klondike,draw=2", "--deals", 40, "--solver-budget", 5)
    solver = json_of(*arguments)["solver"]
    assert solver["unknown"] > 0
    assert solver["win_rate"] == [solver["won"] / 40, (solver["won"] + solver["unknown"]) / 40]
    assert "ceiling and the shares are ranges" in output_of("eval", *arguments, "--workers", 1)


def test_the_csv_has_each_deal_and_adds_up(tmp_path):
    printed = json_of("random", "--deals", 100, "--first", 50, "--csv", tmp_path / "deals.csv")
    rows = list(csv.DictReader((tmp_path / "deals.csv").read_text().splitlines()))
    for agent in (printed["agents"][0], printed["reference"]):
        own = [row for row in rows if row["agent"] == agent["name"]]
        assert [int(row["deal"]) for row in own] == list(range(50, 150))
        assert sum(int(row["won"]) for row in own) == agent["wins"]
        assert sum(row["verdict"] == "won" for row in own) == printed["solver"]["won"]


def test_a_failed_evaluation_leaves_the_old_csv(tmp_path):
    (file := tmp_path / "deals.csv").write_text("old")
    error_of("eval", f"{USERS}:RaisesOnOneDeal", "--deals", 40, "--csv", file, "--workers", 1)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_name_is_no_formula_in_a_spreadsheet():
    assert [as_text_cell(name) for name in ("=1+1", "-run", "run")] == ["'=1+1", "'-run", "run"]


def test_a_file_of_layouts_plays_as_their_numbers_do(tmp_path):
    file = tmp_path / "deals.jsonl"
    file.write_text("\n".join(json.dumps(deal_layout(deal)) for deal in range(30)))
    assert json_of("greedy", "--file", file) == json_of("greedy", "--deals", 30) | {"first": None}
    error = error_of("eval", f"{USERS}:RaisesOnOneDeal", "--file", file, "--workers", 1)
    assert "on layout 14" in error


def test_a_pysol_game_plays_as_its_layout_does(tmp_path):
    (tmp_path / "one.json").write_text(json.dumps(pysol_layout(1)))
    by_number = output_of("eval", "greedy", "--pysol", 1, "--json")
    assert by_number == output_of("eval", "greedy", "--file", tmp_path / "one.json", "--json")


def test_what_an_agent_prints_stays_out_of_the_json():
    result = result_of("eval", f"{USERS}:Chatty", "--deals", 8, "--json", "--workers", 1)
    assert json.loads(result.stdout)["deals"] == 8
    assert "thinking" in result.stderr


def test_the_budget_reaches_the_search():
    arguments = ("search", "--game", "chinaman", "--deals", 8, "--solver-budget", 1, "--budget")
    (least,), (more,) = (json_of(*arguments, budget)["agents"] for budget in (1, 30))
    assert least["mean_banked"] != more["mean_banked"]
    (own,) = json_of("search,budget=1", *arguments[1:], 30)["agents"]
    assert own == least | {"name": "search,budget=1"}


def test_the_reference_and_the_solver_budget_match_the_python_keywords():
    printed = json_of(
        "random,as=mine", "--reference", "greedy", "--solver-budget", 0, "--deals", 50
    )
    assert printed == evaluate({"mine": "random"}, reference="greedy", solver_budget=0, deals=50)
    assert sorted(printed["ranking"]) == ["greedy", "mine"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Missing argument"),
        (["gredy"], "unknown agent 'gredy' (did you mean 'greedy'?)"),
        (["greedy", "--game", "spider"], "unknown game 'spider'"),
        (["greedy", "--game", "saratoga,fill_from_right=true"], "needs visibility 'hidden'"),
        (["greedy", "--deals", 0], "--deals"),
        (["greedy", "--first", 2**63 - 1], "deal numbers end at"),
        (["greedy", "--budget", 5], "--budget is for the agent search"),
        (["search", "--budget", 10**10], "budget must be from 1"),
        (["greedy", "--file", "none.json"], "none.json: No such file"),
        (["greedy", "--file", "none.json", "--deals", 5], "only one"),
        (["greedy", "--csv", "none/deals.csv"], "none/deals.csv: No such file"),
        (["greedy", "--workers", 2, "--cluster", "127.0.0.1:0"], "not both"),
        (["greedy", "--cluster", " "], "the address of the cluster is empty"),
        (["greedy", "--save", "none/wins.json"], "none/wins.json: No such file"),
        (["greedy", "--save", "a", "--csv", "a"], "need a file each"),
        (["model.zip"], "name it sb3:model.zip"),
        (["sb3:model.zip"], "model.zip: No such file"),
        (["."], "is not a run folder"),
        ([f"{USERS}:Raiser", "--first", 4], "Raiser raised KeyError: 'oops', on deal 4"),
    ],
)
def test_a_mistake_is_named(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in error_of("eval", *arguments)
