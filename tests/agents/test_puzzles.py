import importlib
import json

import numpy as np
import pytest

from tests.optional import require
from tests.train.commands import output_of
from trigon_agents import load, puzzles
from trigon_env import Positions, read_board
from trigon_env.envs.options import SPLITS
from trigon_env.envs.tasks import HELD_OUT_MIXES, TRAINING_MIXES
from trigon_env.notation import parse_action
from trigon_env.rules import get_rules
from trigon_train.studies.puzzles import trick_rewards

MODULE = importlib.import_module("trigon_agents.puzzles")


@pytest.mark.parametrize("game", ["klondike", "saratoga", "Patience/Vegas-v0"])
def test_the_values_follow_from_the_board_in_the_prompt(game):
    for puzzle in puzzles(game, 10):
        rules = get_rules(puzzle["game"])
        batch = Positions.from_observations(
            read_board(puzzle["board"], rules)[None], rules, "useful"
        )
        actions = [parse_action(rules, move) for move in puzzle["moves"]]
        assert sorted(actions) == np.flatnonzero(batch.masks()).tolist()
        assert (
            f"{puzzle['board']}\nMoves on offer: {', '.join(puzzle['moves'])}\n" in puzzle["prompt"]
        )
        assert puzzle["exact"] == ("##" not in puzzle["board"]) == (game == "saratoga")
        if puzzle["exact"]:
            values = batch.solve_moves()
        else:
            values = load("expert", rules, budget=0).values(batch.observations(), batch.masks())
        assert puzzle["values"] == values[0, actions].tolist()
        assert np.ptp(puzzle["values"]) >= 0.2


def test_a_seed_repeats_them_and_each_split_has_its_own_deals(monkeypatch):
    some = puzzles("klondike", 30, seed=1)
    assert json.loads(json.dumps(some))[:5] == puzzles("klondike", 5, seed=1)
    assert len({one["board"] for one in some + puzzles("klondike", 30, seed=2)}) == 60
    reset = MODULE.TrigonVectorEnv.reset
    for split, numbers in SPLITS.items():
        dealt = []

        def noting(envs, options, dealt=dealt):
            dealt += options["deal"].tolist()
            return reset(envs, options=options)

        monkeypatch.setattr(MODULE.TrigonVectorEnv, "reset", noting)
        puzzles("klondike", 3, split)
        assert dealt
        assert all(deal in numbers for deal in dealt)


@pytest.mark.parametrize(("split", "mixes"), [("train", TRAINING_MIXES), ("test", HELD_OUT_MIXES)])
def test_a_task_of_mixes_gives_those_of_the_split(split, mixes):
    games = {get_rules(one["game"]) for one in puzzles("Patience/Mixes-v0", 6, split)}
    assert len(games) > 1
    assert games <= set(mixes)


def test_the_place_of_a_move_tells_nothing():
    rewards = trick_rewards(puzzles("chinaman", 400))
    for trick in ("first", "last"):
        leads = np.subtract(rewards[trick], rewards["random"])
        assert abs(leads.mean()) < 3 * leads.std() / 20


def test_each_trick_earns_the_value_of_its_move():
    board = "Talon: QS\nWaste: TS\nFoundations: C-K D-K H-K S-9\nKS\n<JS>\n"
    puzzle = {
        "board": board.replace("<JS>", "JS") + ":\n" * 5,
        "game": "trigon,passes=1",
        "moves": ["TS>JS", "TS>F", "draw"],
        "values": [0.1, 0.9, 0.2],
    }
    assert {trick: each[0] for trick, each in trick_rewards([puzzle]).items()} == pytest.approx(
        {"first": 0.1, "last": 0.2, "draw": 0.2, "bank": 0.9, "random": 0.4}
        | {"heuristic": 0.9, "best": 0.9}
    )


def test_the_study_prints_them():
    row = output_of("study", "puzzles", "--game", "klondike", "--count", 20).splitlines()[2]
    best = np.mean([max(one["values"]) for one in puzzles("klondike", 20, "validation")])
    assert row.split("|")[-2].strip() == f"{best:.2f}"


def test_they_load_into_a_dataset_as_they_are():
    require("datasets")
    from datasets import Dataset

    some = puzzles("saratoga", 2) + puzzles("klondike", 2)
    assert Dataset.from_list(some).to_list() == some


def test_a_game_with_no_choices_is_refused(monkeypatch):
    monkeypatch.setattr(MODULE, "_MOST_BARREN_DEALS", 10)
    with pytest.raises(ValueError, match="too few choices that matter"):
        puzzles("trigon_left", 1)
    with pytest.raises(ValueError, match="unknown split 'val'"):
        puzzles("klondike", 1, "val")
