import json

import pytest
from PIL import Image

from tests.train.commands import RECORD, error_of, output_of
from trigon_agents import load
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.results.deals import Deals
from trigon_env import GAMES, deal_layout, pysol_layout, solve
from trigon_env.formats.records import GameRecord

MOVES = GameRecord.load(RECORD).moves


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(*arguments):
    output_of("replay", *arguments, "--save", "game.json")
    return GameRecord.load("game.json")


def test_a_pipe_gets_every_board_without_colour():
    output = output_of("replay", RECORD)
    assert output.count("Foundations") == len(MOVES) + 1
    assert output.endswith(f"chinaman, PySolFC game 1: won after {len(MOVES)} moves.\n")
    assert "\x1b" not in output
    assert output_of("replay", "-", typed=RECORD.read_bytes()) == output


def test_draws_can_be_left_out():
    output = output_of("replay", RECORD, "--skip-draws")
    assert output.count("Foundations") == len(MOVES) - MOVES.count("draw") + 1


@pytest.mark.parametrize("game", GAMES)
def test_an_agent_plays_as_it_does_in_an_evaluation(game):
    outcomes = play_deals(load("heuristic", game), "heuristic", GAMES[game], Deals(3, 1))
    moves = saved("heuristic", "--game", game, "--deal", 3).moves
    assert sum(move.endswith(">F") for move in moves) == outcomes.banked[0]


def test_the_seed_decides_a_random_game():
    first, again, other = (saved("random", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_an_agent_that_gets_nowhere_stops_at_the_step_limit():
    assert saved("tests.agents.users:Drawer", "--pysol", 1).moves == ("draw",) * 1000


def test_the_solver_shows_its_solution_under_any_rules():
    game = "klondike,draw=2,spaces=any"
    record = saved("solver", "--game", game, "--pysol", 1)
    assert list(record.moves) == solve(pysol_layout(1), game).moves
    assert ": won after" in output_of("replay", "game.json")


def test_the_deal_can_come_from_a_file(tmp_path):
    (tmp_path / "deals.json").write_text(json.dumps(deal_layout(5)))
    assert saved("greedy", "deals.json").moves == saved("greedy", "--deal", 5).moves


def test_a_gif_has_a_frame_for_each_position():
    GameRecord("trigon", pysol_layout(1), ["AH>F", "draw", "AS>F"]).save("short.json")
    output = output_of("replay", "short.json", "--gif", "game.gif", "--fps", 10)
    assert output == "trigon: 2 of 52 banked after 3 moves.\nWrote game.gif.\n"
    with Image.open("game.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (4, 100)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solver", "--deal", 2], "the deal is lost (trigon, deal 2)"),
        (["solver", "--game", "klondike", "--solver-budget", 1], "try a larger --solver-budget"),
        (["missing.json"], "missing.json: No such file"),
        (["heurstic"], "did you mean 'heuristic'"),
        (["."], "is not a run folder"),
        ([RECORD, "--deal", 0], "leave out --deal"),
        ([RECORD, "--fps", "nan"], "--fps must be a number"),
        ([RECORD, "--gif", "no/game.gif"], "no/game.gif: No such file"),
        (["tests.agents.users:Cheat"], "Cheat played the masked action"),
        (["tests.agents.users:Raiser", "--deal", 7], "Raiser raised KeyError: 'oops', on deal 7"),
        (["tests.agents.users:Misshapen"], "Misshapen returned the shape (1, 105)"),
    ],
)
def test_a_mistake_gets_its_cause(arguments, cause):
    assert cause in error_of("replay", *arguments)
