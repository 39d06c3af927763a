"""`trigon solve`."""

import csv
import json

import pytest

from tests.train.commands import error_of, output_of, result_of
from trigon_agents.evaluation import census as census_module
from trigon_env import GameRecord, Solution, TrigonEnv, deal_layout, pysol_layout, solve
from trigon_env.rules import get_rules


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
        (["none.json", "--deals", 3], "only one"),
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


def record_file(tmp_path, game, moves, name="record.json"):
    GameRecord(get_rules(game), deal_layout(1), moves).save(file := tmp_path / name)
    return file


def test_a_record_is_solved_under_its_rules_from_its_position(tmp_path):
    assert solve(deal_layout(1)).verdict == "lost"  # As Trigon.
    made = solve(deal_layout(1), "klondike").moves[:30]
    file = record_file(tmp_path, "klondike", made)
    census = json_of(file)
    assert (census["game"], census["verdicts"], census["moves_made"]) == ("klondike", ["won"], [30])
    whole_game = GameRecord(get_rules("klondike"), deal_layout(1), made + census["moves"])
    assert solve(whole_game) == Solution("won", [], 0)
    assert json_of("-", "--game", "klondike", typed=file.read_text()) == census
    assert "layout 1, after move 30: won" in output_of("solve", file)
    assert "a game of klondike: leave out --game" in error_of("solve", file, "--game", "trigon")


def test_each_record_of_a_file_has_its_own_position(tmp_path):
    game = "trigon,passes=1"
    deal = next(n for n in range(10**5) if solve(deal_layout(n), game).verdict == "won")
    texts = []
    for moves in (["draw"] * 23, []):
        GameRecord(get_rules(game), deal_layout(deal), moves).save(file := tmp_path / "games.json")
        texts.append(file.read_text())
    file.write_text("".join(texts) * 20)
    assert json_of(file)["verdicts"] == ["lost", "won"] * 20
    file.write_text(texts[0] + record_file(tmp_path, "klondike", []).read_text())
    assert "give each game its own file" in error_of("solve", file)


def test_a_trigon_game_under_way_claims_no_most_cards_banked(tmp_path):
    assert json_of(record_file(tmp_path, "trigon", []))["mean_banked"] is not None
    assert json_of(record_file(tmp_path, "trigon", ["draw"]))["mean_banked"] is None


def test_a_bare_deal_is_solved_in_the_game_that_it_names_unless_another_is_given():
    line = json.dumps({"game": "klondike", "layout": deal_layout(1), "moves": ["draw"]})
    assert json_of("-", typed=line)["verdicts"] == ["won"]
    result = result_of("solve", "-", "--game", "trigon", typed=line)
    assert "layout 1: lost" in result.stdout
    assert "names klondike, but --game is trigon" in result.stderr
    assert "its moves are not made" in result.stderr


def test_an_interrupted_solve_goes_on_from_what_it_finished(tmp_path, monkeypatch):
    arguments = ("--game", "klondike", "--deals", 320, "--budget", 500, "--csv")
    expected = json_of(*arguments, whole := tmp_path / "whole.csv")
    solve_decks, pieces = census_module.solve_decks, []

    def interrupted_at_the_21st_piece(rules, decks, budget):
        pieces.append(decks)
        if len(pieces) == 21:
            raise KeyboardInterrupt
        return solve_decks(rules, decks, budget)

    monkeypatch.setattr(census_module, "solve_decks", interrupted_at_the_21st_piece)
    resumed = tmp_path / "resumed.csv"
    assert result_of("solve", *arguments, resumed, "--workers", 1).exit_code == 130
    assert [*tmp_path.iterdir()] == [whole]
    assert json_of(*arguments, resumed) == expected
    assert resumed.read_text() == whole.read_text()
    assert len(pieces) == 32 + 1
