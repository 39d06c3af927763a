"""Deal files that also give rules or moves are never misread in silence."""

import json
from pathlib import Path

import pytest

from tests.train.commands import RECORD, error_of, output_of, result_of
from trigon_env import GAMES, GameRecord, deal_layout

WON = GameRecord.load(RECORD)
BEGUN = GameRecord(WON.rules, WON.layout, WON.moves[:-9], pysol=WON.pysol)


@pytest.fixture(autouse=True)
def in_folder_with_a_game_under_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BEGUN.save("begun.json")


def replayed(*arguments):
    result = result_of("replay", *arguments, "--save", "game.json")
    assert result.exit_code == 0, result.output
    return GameRecord.load("game.json"), result.stderr


def write_lines(*labels):
    lines = [json.dumps({"layout": deal_layout(0), **label}) for label in labels]
    Path("deals.json").write_text("\n".join(lines))


@pytest.mark.parametrize("player", ["solver", "heuristic"])
def test_a_game_under_way_goes_on_under_its_rules(player):
    game, note = replayed(player, "begun.json")
    assert (game.rules, game.pysol) == (BEGUN.rules, BEGUN.pysol)
    assert game.moves[: len(BEGUN.moves)] == BEGUN.moves != game.moves
    assert f"goes on after move {len(BEGUN.moves)}" in note


def test_play_goes_on_as_it_does_with_resume():
    assert output_of("play", "begun.json", typed="") == output_of(
        "play", "--resume", "begun.json", typed=""
    )


def test_a_finished_game_is_dealt_again():
    game, note = replayed("greedy", RECORD)
    assert game == replayed("greedy", "--game", "chinaman", "--pysol", "#1")[0]
    assert "is a finished game; its deal is played from the first move" in note


def test_other_rules_start_the_deal_again_and_say_so():
    game, note = replayed("greedy", "begun.json", "--game", "trigon")
    assert game == replayed("greedy", "--pysol", 1)[0]
    assert "is a game of chinaman; as --game asks, it is played as trigon" in note


def test_a_line_may_name_its_game():
    write_lines({"game": "the first"}, {"game": "Klondike"}, {"rules": {"draw": 2}})
    rules = [replayed("greedy", "deals.json", "--layout", n)[0].rules for n in (1, 2, 3)]
    assert (*rules[:2], rules[2].draw) == (GAMES["trigon"], GAMES["klondike"], 2)
    write_lines({"rules": {"draws": 2}})
    assert "line 1: its rules cannot be read" in error_of("replay", "greedy", "deals.json")


def test_eval_takes_a_records_rules_and_says_that_it_starts_again():
    result = result_of("eval", "greedy", "--file", "begun.json", "--json", "--workers", 1)
    assert json.loads(result.stdout)["game"] == "chinaman"
    assert "holds the moves of a game; each deal is played from the first move" in result.stderr


def test_eval_does_not_choose_between_the_games_of_a_file():
    write_lines({"game": "trigon"}, {"game": "klondike"})
    arguments = ("eval", "greedy", "--file", "deals.json", "--workers", 1)
    assert "choose one with --game" in error_of(*arguments)
    result = result_of(*arguments, "--game", "trigon")
    assert result.exit_code == 0
    assert "line 2 (layout 2 of the file) is a game of klondike" in result.stderr


def test_an_ms_number_is_kept_in_a_record():
    game, _ = replayed("greedy", "--pysol", "MS40,000")
    assert game.pysol == "ms40000"
