import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.env.playing import SPREAD, observation_of, play_randomly, position
from tests.train.commands import RECORD, error_of, output_of
from trigon_agents import load
from trigon_env import TrigonEnv, deal_layout, pysol_layout, solve
from trigon_env.formats.records import GameRecord
from trigon_env.notation import CARD_NAMES, action_names
from trigon_env.refusals import draws_to_reach, why_illegal
from trigon_env.render.board import board_of
from trigon_train.play.terminal_game import Table

# PySolFC's game 1 shows QH TS 5C 4C 3C AH AS, and its stock starts 4H AC 4D.
GAME_1 = ("--pysol", 1)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answers(lines, *arguments):
    """What `play` says to each line."""
    output = output_of("play", *arguments, typed="\n".join(lines))
    return [part.partition("\n")[2].strip() for part in re.split("(?m)^> ", output)[1:]]


def saved_game(lines, *arguments):
    consent = ["y"] * Path("game.json").exists()
    assert answers([*lines, "save game.json", *consent], *arguments)[-1] == "Saved game.json."
    return GameRecord.load("game.json")


def table_for(game, deal):
    return Table(GameRecord(game, deal_layout(deal)), load("heuristic", game), "heuristic", 10_000)


def test_typing_a_solution_wins():
    moves = solve(pysol_layout(1), "klondike").moves
    *_, won, after, verdict = answers([*moves, "draw", "solve"], *GAME_1, "--game", "klondike")
    assert won.endswith(f"You won, in {len(moves)} moves.")
    assert after.startswith("The game is over")
    assert verdict == "Solver: won already."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_moves_may_be_typed_loosely(encoding):
    typed = " a♥ > f \r\n\r\nD\r4c->5c\r\nSAVE  my game.json \r\nquit\r\nundo\r\n"
    assert "> undo" not in output_of("play", *GAME_1, typed=typed.encode(encoding))
    assert GameRecord.load("my game.json").moves == ("AH>F", "draw", "4C>5C")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("jump", "'jump' is not a move"),
        ("14H>F", "'14H' is not a card"),
        ("3C>AH", "3C does not fit on AH"),
        ("QH>_", "only a King takes a space"),
        ("3C>F", "its foundation takes AC next"),
        ("7H>F", "7H has not been turned up"),
        ("draw 4H", "4H has not been seen in the stock"),
        ("undo", "nothing to undo"),
        ("undo 3", "undo takes nothing after it"),
        ("save", "Name the file"),
        ("save no/such/folder.json", "No such file or directory"),
        ("save .", "Is a directory"),
    ],
)
def test_a_refused_line_is_explained_and_changes_nothing(line, cause):
    before, refusal, after = answers(["board", line, "board"], *GAME_1)
    assert cause in refusal
    assert after == before


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        ("draw", "the stock is empty and no pass is left"),
        ("KS>F", "KS is covered by QH"),
        ("JD>QC", "JD is in the waste"),
        ("AS>F", "AS is on its foundation"),
        ("KS>_", "moving a whole column into a space changes nothing"),
        ("QD>KS", "KS is covered by QH"),
        ("QS>KH", "the cards from QS on are not a run: KD does not fit on QS"),
        ("QH>KS", "QH and KS are in the same column"),
        ("QD>KC", "KC is not face up in a column"),
    ],
)
def test_each_kind_of_illegal_move_has_its_reason(move, cause):
    plain = position("saratoga,passes=1", ["KS QH", "QS KD", "KH", "QC"], waste="KC JD QD")
    assert cause in why_illegal(plain.rules, board_of(plain.rules, observation_of(plain)), move)


@pytest.mark.parametrize("game", SPREAD)
def test_every_illegal_move_has_a_reason_and_draws_are_counted_rightly(game):
    env = TrigonEnv(game)
    env.reset(seed=0)
    for step, (observation, _, over, _, info) in enumerate(
        play_randomly(env, random.Random(0), 48)
    ):
        if over or step % 12 != 11:
            continue
        board = board_of(env.rules, observation)
        for move, legal in zip(action_names(env.rules), info["action_mask"], strict=True):
            assert legal or why_illegal(env.rules, board, move)
        for card in set(board.waste + board.stock) - {52}:
            assert_draws_reach(env, board, card)


def assert_draws_reach(env, board, card):
    start, tops = env.save_position(), [board.waste[-1:]]
    try:
        expected = draws_to_reach(env.rules, board, card)
    except ValueError:
        expected = None
    over = False
    while [card] not in tops and len(tops) < 50 and env.action_masks()[0] and not over:
        observation, _, over, _, _ = env.step(0)
        tops.append(board_of(env.rules, observation).waste[-1:])
    env.restore_position(start)
    assert over or expected == (tops.index([card]) if [card] in tops else None), CARD_NAMES[card]


def test_undo_takes_back_a_whole_line():
    lines = ["d", "d", "draw 4H", "undo", "AH>F", "u"]
    first, second, reached, undone, _, again = answers(lines, *GAME_1)
    assert "Waste  1 [4H]" in first
    assert "Waste  1 [4H]" in reached
    assert undone == again == second


def test_a_stuck_game_says_so_and_can_be_undone():
    output_of("replay", "heuristic", "--deal", 2, "--save", "lost.json")
    stuck, verdict, undone, legal = answers(["board", "s", "u", "moves"], "--resume", "lost.json")
    assert "Stuck, with" in stuck
    assert verdict.startswith("Solver: lost")
    assert "Stuck" not in undone
    assert GameRecord.load("lost.json").moves[-1] in legal.split()


@pytest.mark.parametrize("game", ["trigon", "klondike_draw3", "thumb_and_pouch"])
def test_following_the_hints_plays_a_game_to_its_end(game):
    table = table_for(game, 1)
    for _ in range(300):
        hint = table.answer("hint")
        if hint.startswith("The game is over"):
            break
        draws, move = re.fullmatch(
            r"Hint from heuristic: (?:draw (\w+).*, then )?(.*)", hint
        ).groups("0")
        for line in ["draw"] * int({"once": 1, "twice": 2}.get(draws, draws)) + [move]:
            assert f"last move {line}" in table.answer(line)
    assert re.search("You won|Stuck", table.show())


@pytest.mark.ci_only
@pytest.mark.parametrize("game", ["trigon", "klondike_draw3", "chinaman"])
def test_the_usual_hint_is_the_experts_with_its_chance_to_win(game):
    (hint,) = answers(["hint"], "--game", game, "--deal", 32)
    assert re.fullmatch(r"Hint from expert: .+\nIts chance to win from here: about \d+%\.", hint)


def test_a_position_that_the_expert_has_solved_is_as_good_as_won():
    assert solve(pysol_layout(1), "saratoga").verdict == "won"
    assert answers(["hint"], "--game", "saratoga", *GAME_1)[0].endswith("over 99%.")


def test_a_faulty_hint_is_reported_and_the_game_goes_on():
    agent = "tests.agents.users:Raiser"
    hint, drawn = answers(["hint", "draw"], "--deal", 4, "--agent", agent)
    assert f"the agent {agent} raised KeyError: 'oops', on deal 4" in hint
    assert "last move draw" in drawn


def test_the_verdict_is_of_the_position_and_not_of_the_deal():
    game = (*GAME_1, "--game", "thumb_and_pouch")
    first, *_, last = answers(["solve", *["draw"] * 24, "solve"], *game)
    assert first.startswith("Solver: can be won")
    assert last.startswith("Solver: lost")
    assert answers(["solve"], *game, "--solver-budget", 1)[0].startswith("Solver: unknown")


def test_a_saved_game_can_be_resumed():
    first = saved_game(["draw", "draw"], "--deal", 9, "--game", "klondike,draw=2")
    assert (first.rules.name, first.deal) == ("klondike,draw=2", 9)
    resumed = saved_game(["draw"], "--resume", "game.json")
    assert (resumed.rules, resumed.deal, resumed.moves) == (first.rules, 9, ("draw",) * 3)


def test_the_deal_can_come_from_a_file(tmp_path):
    (tmp_path / "deals.json").write_text(json.dumps([deal_layout(5), deal_layout(6)]))
    assert saved_game([], "deals.json").layout == deal_layout(5)
    assert saved_game([], "deals.json", "--layout", 2).layout == deal_layout(6)
    assert "no layout 3: deals.json holds 2" in error_of("play", "deals.json", "--layout", 3)


def test_a_random_deal_is_named():
    title = output_of("play", typed="save game.json")
    assert title.startswith(f"trigon, deal {GameRecord.load('game.json').deal}.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--deal", 1, "--pysol", 1], "not --deal and --pysol"),
        (["--pysol", 0], "PySolFC game number must be from 1"),
        (["--game", "klondyke"], "did you mean 'klondike'"),
        (["--agent", "nobody"], "unknown agent 'nobody'"),
        (["--layout", 2], "none is given"),
        (["missing.json"], "missing.json: No such file"),
        (["-"], "reads its moves from standard input"),
        (["--resume", RECORD, "--game", "trigon"], "leave out --game"),
    ],
)
def test_a_wrong_command_line_gets_its_cause(arguments, cause):
    assert cause in error_of("play", *arguments)


def test_an_endless_line_is_refused():
    assert "longer than the limit" in error_of("play", typed="x" * 20_000)


@given(line=st.text(max_size=8) | st.text("7AQKHSCF>_ d10", max_size=6))
def test_any_line_makes_one_legal_move_or_changes_nothing(line):
    table = table_for("klondike", 0)
    before = table.show()
    if "last move" in table.answer(line):
        table.answer("undo")
    assert table.show() == before


@pytest.mark.slow
def test_a_terminal_gets_a_prompt_and_colour_without_torch():
    terminal, far_end = pytest.importorskip("pty").openpty()
    program = "import sys; sys.modules['torch'] = None; import trigon_train.cli as c; c.main()"
    command = [sys.executable, "-c", program, "play", "--pysol", "1"]
    with subprocess.Popen(command, stdin=far_end, stdout=far_end) as process:
        os.close(far_end)
        os.write(terminal, b"AH>F\nhint\nquit\n")
        screen = b""
        while b"Hint from expert" not in screen:
            screen += os.read(terminal, 4096)
    os.close(terminal)
    assert process.returncode == 0
    assert b"[\x1b[31mAH\x1b[0m]" in screen
    assert b"> " in screen
