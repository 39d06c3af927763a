"""An observation holds all that the player knows, and nothing more."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.env.playing import (
    MODES,
    SPREAD,
    observation_of,
    play_randomly,
    play_together,
    position,
    random_action,
    same,
)
from trigon_env import GAMES, TrigonEnv, TrigonVectorEnv, observation_views
from trigon_env.notation import parse_card
from trigon_env.observations.compact import positions_from

UNSEEN, NO_CARD = 52, 53


def holds_the_pack(observations):
    """Whether each card is banked, or unseen, or lies once and just where `cards` says."""
    views = observation_views(observations)
    places = views.cards.reshape(-1, 52)
    slots = np.hstack([views.stock, views.columns.reshape(len(places), -1)])
    place_of_slot = np.repeat([1, *range(3, 10)], [24] + [19] * 7)
    rows, shown = np.nonzero(slots < UNSEEN)
    copies = np.zeros_like(places)
    np.add.at(copies, (rows, slots[rows, shown]), 1)
    return (
        same(places[rows, slots[rows, shown]], place_of_slot[shown])
        and same(copies, ~np.isin(places, (0, 2)))
        and same((slots == UNSEEN).sum(axis=1), (places == 0).sum(axis=1))
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", SPREAD)
def test_the_52_cards_are_there_and_the_rebuilt_position_is_the_position(name, mode):
    env = TrigonVectorEnv(16, name, mode=mode)
    masks = env.reset(seed=0)[1]["action_mask"]
    observations, positions = [], []
    for (outcome,) in play_together([env], masks, 150):
        observations.append(outcome[0])
        positions.append(env.in_play.true_positions.copy())
    observations, positions = np.concatenate(observations), np.concatenate(positions)
    assert holds_the_pack(observations)
    assert (observations <= env.single_observation_space.high).all()
    rebuilt = positions_from(observations, env.rules)
    for field in set(positions.dtype.names) - {"deck", "moves_made", "last_move"}:
        assert same(rebuilt[field], positions[field]), field


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", SPREAD)
def test_other_unseen_cards_give_the_same_observations_masks_and_endings(name, mode):
    env, rng = TrigonEnv(name, mode=mode), random.Random(name)
    for deal in range(3):
        observation, info = env.reset(options={"deal": deal})
        actions, outcomes = [], [(observation, info | {"deal": -1})]
        for _ in range(rng.choice([5, 150])):
            actions.append(random_action(rng, info["action_mask"]))
            *outcome, info = env.step(actions[-1])
            outcomes.append((*outcome, info | {"deal": -1}))
            if outcome[2]:
                break
        moves = env.moves()
        env.reshuffle_unseen(seed=deal)
        assert same(env.action_masks(), info["action_mask"])
        assert env.moves() == moves
        again = [env.reset(options={"layout": env.layout()}), *map(env.step, actions)]
        assert same(again, outcomes)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", GAMES)
def test_an_observation_restores_its_mask_and_plays_on(name, mode):
    env, other, rng = TrigonEnv(name, mode=mode), TrigonEnv(name, mode=mode), random.Random(0)
    env.reset(seed=0)
    for observation, _, terminated, _, info in play_randomly(env, rng, 60):
        restored, restored_info = other.restore_observation(observation.astype(np.float32), seed=0)
        assert same(restored, observation)
        assert same(restored_info, info | {"deal": -1, "is_success": False})
        after, reward, ended, _, after_info = next(play_randomly(other, rng, 1))
        assert holds_the_pack(after[None])
        assert reward == (after_info["foundation"] - info["foundation"]) / 52
        assert ended or not terminated


def test_the_views_name_the_parts_and_copy_nothing():
    game = position("chinaman", ["KS QH", "JH / KH"], stock="KD", waste="QS KC")
    observation = observation_of(game)
    views = observation_views(observation)
    assert views.cards[:, 10:].tolist() == [[2, 2, 1], [2, 2, 1], [0, 3, 4], [2, 1, 3]]
    assert views.columns[1, :3].tolist() == [UNSEEN, parse_card("KH"), NO_CARD]
    assert views.stock[:4].tolist() == [*map(parse_card, ["QS", "KC", "KD"]), NO_CARD]
    assert (views.heights[:3].tolist(), views.face_down[:3].tolist()) == ([2, 2, 0], [0, 1, 0])
    assert (views.stock_size, views.waste_size, views.redeals) == (3, 2, 1)
    assert all(np.shares_memory(view, observation) for view in views)
    assert observation_views(np.tile(observation, (5, 2, 1))).columns.shape == (5, 2, 7, 19)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda observation: observation[:-1], "has 226 values"),
        (lambda observation: observation[None], "one row a game"),
        (lambda observation: None, "has 226 values"),
        (lambda observation: observation.astype(str), "must be numbers"),
        (lambda observation: observation + 0.5, "whole numbers from 0 to 255"),
        (lambda observation: observation * np.nan, "whole numbers from 0 to 255"),
        (lambda observation: observation.astype(int) + 256, "whole numbers from 0 to 255"),
        (np.zeros_like, "no trigon position gives"),
        (lambda _: TrigonEnv("saratoga").reset(seed=0)[0], "a column cannot arise"),
        (lambda _: TrigonEnv("chinaman").reset(seed=0)[0], "the stock cannot arise"),
        (lambda _: observation_of(position("trigon", ["QH"])), "a foundation skips a card"),
    ],
)
def test_an_observation_that_no_position_gives_is_refused(change, cause):
    env = TrigonEnv()
    observation, _ = env.reset(seed=0)
    before = env.save_position()
    with pytest.raises((TypeError, ValueError), match=cause):
        env.restore_observation(change(observation))
    assert env.save_position() == before


@given(
    name=st.sampled_from(SPREAD),
    mode=st.sampled_from(MODES),
    steps=st.integers(1, 60),
    swaps=st.lists(st.tuples(st.integers(0, 225), st.integers(0, 225)), max_size=2),
    edits=st.dictionaries(st.integers(0, 225), st.integers(0, 9) | st.integers(0, 255), max_size=2),
)
def test_any_changed_observation_is_refused_or_playable(name, mode, steps, swaps, edits):
    env, rng = TrigonEnv(name, mode=mode), random.Random(steps)
    env.reset(seed=steps)
    observation = list(play_randomly(env, rng, steps))[-1][0]
    for first, second in swaps:
        observation[[first, second]] = observation[[second, first]]
    observation[list(edits)] = list(edits.values())
    try:
        env.restore_observation(observation, seed=0)
    except ValueError as error:
        assert "position gives observation" in str(error)
    else:
        assert holds_the_pack(np.array([step[0] for step in play_randomly(env, rng, 30)]))
