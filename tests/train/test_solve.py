"""`trigon solve`."""

import csv
import json

import pytest

from tests.train.commands import error_of, output_of
from trigon_env import TrigonEnv, deal_layout, pysol_layout, solve


def json_of(*arguments, typed=None):
    return json.loads(output_of("solve", *arguments, "--json", "--workers", 1, typed=typed))


@pytest.mark.parametrize("game", ["trigon", "trigon_left", "klondike_draw3"])
def test_counts_and_csv_are_the_solvers_verdicts(game, tmp_path):
    verdicts = [solve(deal_layout(deal), game, budget=500).verdict for deal in range(9, 59)]
    file = tmp_path / "verdicts.csv"
    census = json_of("--game", game, "--deals", 50, "--first", 9, "--budget", 500, "--csv", file)
    for verdict in ("won", "lost", "unknown"):
        assert census[verdict] == verdicts.count(verdict)
    rows = list(csv.DictReader(file.read_text().splitlines()))
    assert [(int(row["deal"]), row["verdict"]) for row in rows] == list(enumerate(verdicts, 9))
    assert (rows[0]["most_banked"] == "") == (game == "klondike_draw3")


def test_the_census_of_trigon():
    census = json_of("--deals", 100_000)
    assert census["won"] / 100_000 == pytest.approx(0.1596, abs=0.004)
    assert census["mean_banked"] == pytest.approx(16.2, abs=0.2)
    assert census["none_banked"] / 100_000 == pytest.approx(0.0122, abs=0.001)
    assert f"{census['won']:,} won" in output_of("solve", "--deals", 100_000, "--workers", 1)


def test_a_file_or_standard_input_gets_a_verdict_for_each_layout(tmp_path):
    layouts = [deal_layout(deal) for deal in range(60)]
    (file := tmp_path / "deals.json").write_text(json.dumps(layouts), "utf-16")
    assert json_of(file)["verdicts"] == [solve(layout).verdict for layout in layouts]
    assert json_of("-", typed=json.dumps(layouts)) == json_of(file)
    text = output_of("solve", file, "--workers", 1)
    assert "layout 50: " in text
    assert "layout 51: " not in text


def test_a_single_deal_comes_with_moves_that_win():
    number = next(n for n in range(1, 99) if solve(pysol_layout(n)).verdict == "won")
    moves, env = json_of("--pysol", number)["moves"], TrigonEnv(illegal="raise")
    env.reset(options={"pysol": number})
    assert [env.step(env.parse_action(move)) for move in moves][-1][4]["is_success"]
    assert " ".join(moves) in output_of("solve", "--pysol", number)


def test_a_wrong_layout_is_named_with_its_line(tmp_path):
    layout = deal_layout(0)
    repeated, missing = layout["stock"][:2]
    wrong = layout | {"stock": [repeated, repeated, *layout["stock"][2:]]}
    (file := tmp_path / "deals.jsonl").write_text(f"{json.dumps(layout)}\n{json.dumps(wrong)}")
    error = error_of("solve", file)
    assert all(part in error for part in ("line 2", repeated, missing))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give --deals N"),
        (["--first", 3], "give --deals N"),
        (["--deals", 3, "--pysol", 1], "only one"),
        (["none.json"], "none.json: No such file"),
        (["."], "Is a directory"),
        (["--pysol", -1], "not -1"),
        (["--deals", "many"], "--deals"),
        (["--deals", 3, "--budget", 0], "--budget"),
        (["--deals", 3, "--game", "klondike,draw=0"], "draw must be from 1"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    assert cause in error_of("solve", *arguments)
