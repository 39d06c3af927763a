import json

import pytest

from tests.env.playing import legal_names
from tests.processes import SAMPLES
from tests.train.commands import RECORD, error_of, output_of, result_of
from trigon_env import GameRecord, TrigonEnv, board_text, deal_layout, observation_views

BOARDS = SAMPLES / "boards"
AS_SEEN = (BOARDS / "as_seen.txt").read_text()
LAST_PASS = (BOARDS / "vegas_last_pass.txt").read_text()
VEGAS = "klondike_draw3,passes=3,returns=true"
DRAW3 = ("--game", "klondike_draw3")


def advice(text, game="klondike_draw3"):
    return json.loads(output_of("advise", "-", "--game", game, "--json", typed=text))


def test_the_moves_come_best_first_and_then_the_line():
    answer = advice(AS_SEEN)
    best, other = answer["moves"]
    assert {best["move"], other["move"]} == {"6H>7S", "draw"}
    assert 1 >= best["chance"] >= other["chance"] > 0
    lines = output_of("advise", BOARDS / "as_seen.txt", *DRAW3).splitlines()
    assert [line.split()[0] for line in lines] == ["Move", best["move"], other["move"], "Line:"]
    assert lines[-1].split()[1:] == answer["line"]


@pytest.mark.parametrize("name", ["under_way.txt", "under_way.json"])
def test_cards_that_the_player_cannot_see_change_nothing(name):
    assert advice((BOARDS / name).read_text()) == advice(AS_SEEN)


@pytest.mark.parametrize("game", ["trigon", "klondike", "chinaman"])
def test_each_line_is_legal_and_ends_as_a_card_turns(game):
    env = TrigonEnv(game, illegal="raise")
    observation, _ = env.reset(options={"deal": 32})
    for _ in range(4):
        answer = advice(board_text(observation, game), game)
        assert sorted(row["move"] for row in answer["moves"]) == legal_names(
            env, env.action_masks()
        )
        seen = [observation_views(observation).cards.astype(bool).sum()]
        for move in answer["line"]:
            observation = env.step(env.parse_action(move))[0]
            seen.append(observation_views(observation).cards.astype(bool).sum())
        assert seen[0] == seen[-2] < seen[-1]


def best_chance(text, game):
    return advice(text, game)["moves"][0]["chance"]


def test_it_asks_which_pass_it_is_and_the_last_is_one_pass():
    assert "`Redeals: 0` in the last" in error_of("advise", "-", "--game", VEGAS, typed=LAST_PASS)
    last = advice(LAST_PASS + "Redeals: 0", VEGAS)
    assert last == advice(LAST_PASS, "klondike_draw3,passes=1,returns=true") | {"game": VEGAS}
    assert last["moves"][0]["chance"] < best_chance(LAST_PASS + "Redeals: 2", VEGAS) - 0.15
    assert "has unlimited passes" in error_of("advise", "-", *DRAW3, typed=LAST_PASS + "Redeals: 0")


def test_the_game_is_named_by_the_option_or_the_file():
    assert "give --game, or add a line such as `Game: " in error_of("advise", "-", typed=AS_SEEN)
    named = "Game: klondike_draw3\n" + AS_SEEN
    assert json.loads(output_of("advise", "-", "--json", typed=named)) == advice(AS_SEEN)
    result = result_of("advise", "-", "--game", "Patience/Klondike-v0", typed=named)
    assert "Chance to win klondike\n" in result.stdout
    assert "names klondike_draw3, but --game is klondike." in result.stderr


# One pass, and a draw turns all three cards, the last on top.
ENDING = "Talon: {}\nWaste: {}\nFoundations: C-K D-K H-K S-9\nKS\n" + ":\n" * 6


@pytest.mark.parametrize(
    ("talon", "waste", "chance"),
    [
        ("## ## TS", "", 1.0),  # Then JS is banked, or QS goes onto KS first.
        ("## ## JS", "", 0.0),
        ("## ## QS", "", 1.0),
        ("TS ## ##", "", 0.5),  # Lost if JS is on top.
        ("", "## ## QS", 1.0),
    ],
)
def test_it_uses_the_stock_cards_that_are_named(talon, waste, chance):
    found = best_chance(ENDING.format(talon, waste), "trigon,draw=3,passes=1")
    assert found == pytest.approx(chance, abs=0.15)


def test_the_waste_needs_only_its_top_card():
    answer = advice(AS_SEEN.replace("Waste: TH", "Waste: ##"))
    assert {row["move"] for row in answer["moves"]} == {"6H>7S", "draw"}
    assert answer["line"] == [answer["moves"][0]["move"]]
    error = error_of("advise", "-", *DRAW3, typed=AS_SEEN.replace("TH QS", "TH ##"))
    assert "the last, on top, needs its name" in error


def test_a_record_gives_its_rules_and_its_last_position(tmp_path):
    won = GameRecord.load(RECORD)
    GameRecord(won.rules, won.layout, won.moves[:-1]).save(tmp_path / "game.json")
    assert output_of("advise", tmp_path / "game.json").endswith(f"Line: {won.moves[-1]}\n")
    assert output_of("advise", RECORD) == "This game of chinaman is won.\n"
    assert json.loads(output_of("advise", RECORD, "--json"))["moves"] == []


def test_a_mistyped_board_gets_its_line_and_cause():
    error = error_of("advise", "-", *DRAW3, typed=AS_SEEN.replace("9S", "KS"))
    assert "line 10: in column 7, KS is named twice: it is also in column 1, on line 4" in error


@pytest.mark.parametrize("name", ["under_way.txt", "under_way.json"])
def test_solve_play_and_replay_go_on_from_a_board(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    solved = json.loads(output_of("solve", BOARDS / name, *DRAW3, "--json", "--workers", 1))
    before = ["4H>5S", "3S>4H", "6H>7C", "5S>6H", "KS>_", "draw"]
    before += ["8C>9D", "AS>F", "6C>7D", "2D>3S", "7D>8C"]
    GameRecord("klondike_draw3", deal_layout(7), before + solved["moves"]).save("whole.json")
    assert ": won after" in output_of("replay", "whole.json")

    typed = "\n".join(["6H>7S", "undo", *solved["moves"][:5], "save begun.json"])
    output_of("play", BOARDS / name, *DRAW3, "--agent", "greedy", typed=typed)
    assert list(GameRecord.load("begun.json").moves) == solved["moves"][:5]
    assert "from a board: won after" in output_of("replay", "solver", "begun.json")

    output_of("replay", "heuristic", BOARDS / name, *DRAW3, "--save", "played.json")
    played = GameRecord.load("played.json")
    assert played.board == (BOARDS / "under_way.txt").read_text()
    assert played.moves


def test_deals_and_games_under_way_are_solved_from_one_file():
    stuck = "Foundations: C-K D-K H-K S-9\n:\n:\n:\n<KS> <TS> <JS> QS\n:\n:\n:\n"
    board, digits, begun = (
        (BOARDS / name).read_text() for name in ("board.txt", "digits.txt", "under_way.txt")
    )
    typed = board + stuck + digits + begun
    solved = json.loads(output_of("solve", "-", *DRAW3, "--json", "--workers", 1, typed=typed))
    assert solved["verdicts"] == ["won", "lost", "won", "won"]


def test_a_command_says_what_it_cannot_start_from():
    assert "only a fresh deal will do" in error_of(
        "eval", "greedy", "--file", BOARDS / "under_way.txt"
    )
    for command in (["solve"], ["play"], ["replay", "solver"]):
        error = error_of(*command, BOARDS / "as_seen.txt", *DRAW3)
        assert "line 1: in the stock, a card is unseen (##), and only `trigon advise`" in error
