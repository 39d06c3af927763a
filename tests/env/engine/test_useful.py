"""Useful mode is decisions mode with fewer moves, among which no policy can go in circles."""

import random

import numpy as np
import pytest

from tests.env.playing import (
    SPREAD,
    endgame,
    legal_names,
    mixes,
    position,
    positions_of,
    random_actions,
    same,
    take_up,
)
from tests.processes import SAMPLES
from trigon_env import GameRecord, Positions, TrigonEnv, TrigonVectorEnv, observation_views
from trigon_env.engine.decisions import play_to_next_choice
from trigon_env.engine.play import play
from trigon_env.engine.state import DRAW, IN_COLUMN, POSITION, POSITION_SIZE
from trigon_env.engine.useful import MAX_MOVES, list_useful_moves
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.observations.compact import positions_from
from trigon_env.rules import get_rules
from trigon_env.solver.verdicts import WON, solve_positions

MANY_PASSES = (
    "trigon,passes=100",
    "klondike,passes=100,returns=true",
    "thumb_and_pouch,passes=100,returns=true",
    "thumb_and_pouch,passes=100,draw=2,fill_from_right=true",
    "saratoga,build=any,spaces=any,passes=100,draw=1",
)
ENDLESS = 100


def stalling_actions(generator, observations, masks):
    """Rearrange or return a card; else draw; else bank from a column; else anything."""
    places = observation_views(observations).cards.reshape(-1, 52)
    from_table = np.tile(places >= 2, masks.shape[1] // 52)
    liking = np.hstack([np.full((len(masks), 1), 2), from_table * 3])
    liking[:, 1:53] = places >= IN_COLUMN
    return ((liking + 1 + generator.random(masks.shape)) * masks).argmax(axis=1)


def stall(rules, games, seed=0):
    """Yields the observations, the actions and the outcome of each step, and who was playing."""
    env, generator = TrigonVectorEnv(games, rules, mode="useful"), np.random.default_rng(seed)
    observations, info = env.reset(seed=seed)
    playing = np.ones(games, np.bool_)
    while playing.any():
        actions = stalling_actions(generator, observations, info["action_mask"])
        outcome = env.step(actions)
        yield observations, actions, outcome, playing
        observations, _, terminated, truncated, info = outcome
        assert not truncated.any()
        playing = playing & ~terminated


@kernel(entry=True, allocates=True)
def longest_stall(positions):
    """The most moves in a row, by any choices, that leave the stock and buried cards alone."""
    stack, depths = np.empty(ENDLESS * MAX_MOVES, POSITION), np.zeros(ENDLESS * MAX_MOVES, np.int64)
    before, moves, longest = stack[-1], np.empty(MAX_MOVES, np.int64), 0
    for row in range(len(positions)):
        copy_bytes(stack[0], positions[row], POSITION_SIZE)
        depths[0], waiting, budget = 0, 1, 2 * ENDLESS
        while waiting and budget and longest < ENDLESS:
            waiting, budget = waiting - 1, budget - 1
            copy_bytes(before, stack[waiting], POSITION_SIZE)
            depth = depths[waiting] + 1
            for index in range(list_useful_moves(before, moves)):
                longest, move = max(longest, depth), moves[index]
                movable = before.runs & ~before.heads | before.bottoms | before.banked
                if move != DRAW and movable >> (move - 1) % 52 & 1:
                    copy_bytes(stack[waiting], before, POSITION_SIZE)
                    play(stack[waiting], move)
                    play_to_next_choice(stack[waiting])
                    depths[waiting] = depth
                    waiting += 1
    return longest


@pytest.mark.parametrize("name", SPREAD + MANY_PASSES)
def test_it_is_decisions_mode_with_a_smaller_mask_and_no_position_twice(name):
    games, rules = 24, get_rules(name)
    decisions = TrigonVectorEnv(games, rules, mode="decisions", illegal="raise")
    decisions.reset(seed=0)
    seen = [set() for _ in range(games)]
    for observations, actions, outcome, playing in stall(rules, games):
        *expected, info = decisions.step(actions)
        assert same(outcome[:3], expected[:3])
        masks = outcome[4]["action_mask"]
        assert masks.any(axis=1).all()
        assert (masks <= info["action_mask"]).all()
        for row in np.flatnonzero(playing):
            assert observations[row].tobytes() not in seen[row]
            seen[row].add(observations[row].tobytes())
    assert max(map(len, seen)) < 700


@pytest.mark.parametrize("returns", [False, True])
@pytest.mark.parametrize("build", ["colour", "other_suit", "any"])
def test_no_choices_go_in_circles(build, returns):
    rng = random.Random(build)
    for rules in mixes(builds=[build], draws=[3], passes=[None, 1], returns=returns):
        made_up = [positions_of(endgame(rules, rng, rng.randint(12, 40))) for _ in range(10)]
        assert longest_stall(np.concatenate(made_up)) < ENDLESS


def test_a_masked_move_of_decisions_mode_is_illegal():
    game = position("klondike", ["QH JS", "JD / QD", "", "", "", "KC", "KS KH KD / QS"], "TS JH")
    env = TrigonEnv(game.rules, mode="useful")
    env.restore_observation(take_up(TrigonEnv(game.rules), game)[0], seed=0)
    assert "JS>QD" in game.legal_moves()
    assert "JS>QD" not in legal_names(env, env.action_masks())
    assert env.step(env.parse_action("JS>QD"))[4]["illegal"]


def test_a_card_that_came_back_is_used_before_it_is_banked_again():
    game = position("klondike,returns=true", ["KH", *[""] * 5, "KS KC TD QD KD QH / JD"])
    moves = np.empty(MAX_MOVES, np.int64)
    env = TrigonEnv(game.rules)
    for offered in (["QC>KH", "QS>KH"], ["JD>QC"]):
        count = listed(positions_of(game), moves)
        assert sorted(map(env.action_name, moves[:count].tolist())) == offered
        game = game.after(offered[0])


@kernel(entry=True)
def listed(positions, moves):
    return list_useful_moves(positions[0], moves)


@pytest.mark.parametrize("name", ["klondike_draw3,returns=true", "thumb_and_pouch"])
def test_the_mask_follows_from_the_observation(name):
    moves = np.empty(MAX_MOVES, np.int64)
    for *_, (observations, _, terminated, _, info), playing in stall(name, 4):
        positions = positions_from(observations, get_rules(name))
        for row in np.flatnonzero(playing):
            expected = [] if terminated[row] else np.flatnonzero(info["action_mask"][row]).tolist()
            assert sorted(moves[: listed(positions[row : row + 1], moves)]) == expected


def test_a_game_with_a_long_way_forward_is_not_ended():
    record = GameRecord.load(SAMPLES / "long-way-forward.json")
    *_, (observation, _) = record.positions()
    batch = Positions.from_observations(observation[None], record.rules, "useful")
    assert not batch.over()[0]


@pytest.mark.parametrize("mode", ["useful", "onward"])
@pytest.mark.parametrize("name", ["thumb_and_pouch,returns=true", "chinaman,returns=true"])
def test_no_game_ends_while_it_can_be_won(name, mode):
    envs, generator = TrigonVectorEnv(2000, name, mode=mode), np.random.default_rng(0)
    envs.reset(seed=0)
    batch = envs.positions()
    while len(batch):
        batch.step(random_actions(generator, batch.masks()))
        if (lost := batch.over() & (batch.foundation() < 52)).any():
            verdicts = solve_positions(batch.rules, batch.in_play.true_positions[lost], 10_000)
            assert WON not in verdicts
        batch = batch[~batch.over()]
