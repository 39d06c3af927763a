"""The rules of thumb that guide the planner of the general network."""

import random

import numpy as np
import pytest

from tests.env.playing import endgame, positions_of
from trigon_agents import load
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.expert.agent import weights_for
from trigon_agents.expert.guidance import is_harmless
from trigon_agents.expert.planner import Effort, best_lines, new_tree
from trigon_agents.expert.value import value_of
from trigon_agents.results.deals import Deals
from trigon_env import TrigonVectorEnv
from trigon_env.engine.play import play
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.envs.options import SPLITS
from trigon_env.jit.compiler import kernel
from trigon_env.observations.compact import positions_from, reshuffle_one
from trigon_env.rules import get_rules
from trigon_env.solver.verdicts import WON, solve_positions


@kernel(entry=True)
def play_if_harmless(positions, moves):
    for index in range(list_useful_moves(positions[0], moves)):
        if is_harmless(positions[0], moves[index]):
            play(positions[0], moves[index])
            return True
    return False


@pytest.mark.parametrize(
    "game",
    [
        "trigon,passes=2",
        "trigon,draw=3,passes=2",
        "trigon,spaces=any,draw=2",
        "trigon_left,passes=1",
        "trigon_left,draw=2,passes=3",
        "klondike,passes=1,returns=true",
        "chinaman,passes=1",
    ],
)
def test_a_harmless_move_gives_up_no_win(game):
    rules, rng, tried = get_rules(game), random.Random(0), 0
    for _ in range(300):
        positions = positions_of(endgame(rules, rng, rng.randint(8, 24)))
        if solve_positions(rules, positions)[0] == WON:
            while play_if_harmless(positions, np.empty(MAX_MOVES, np.int64)):
                tried += 1
                assert solve_positions(rules, positions)[0] == WON
    assert tried > 5


def test_under_a_great_toll_the_best_line_begins_as_the_heuristic_does():
    rules = get_rules("klondike,passes=1")
    envs = TrigonVectorEnv(60, rules, mode="useful", split="validation")
    observations, info = envs.reset(seed=0)
    advised = load("heuristic", rules).act(observations, info["action_mask"])
    positions, value = positions_from(observations, rules), value_of(weights_for(rules))

    def agreements(toll):
        tree, count = new_tree(toll), 0
        for row, move in enumerate(advised):
            reshuffle_one(one := positions[row : row + 1], 0)
            count += best_lines(one, Effort(30, 300, 0.5), 1, value, tree)[0][0, 0] == move
        return count

    assert agreements(0) < 55 <= agreements(100)


@pytest.mark.ci_only
@pytest.mark.parametrize(
    "game", ["trigon,passes=2", "trigon_left,passes=4", "trigon,draw=2,passes=4"]
)
def test_built_in_suit_the_expert_keeps_up_with_the_heuristic(game):
    rules, deals = get_rules(game), Deals(SPLITS["validation"].start, 2000)
    ours, theirs = (
        play_deals(load(name, rules), name, rules, deals).won
        for name in ("expert,budget=0", "heuristic")
    )
    assert theirs.sum() > 40
    assert ours.sum() >= 0.99 * theirs.sum()
