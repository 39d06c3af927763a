"""Batches of positions against the environments, and what they refuse."""

import copy
import pickle

import numpy as np
import pytest

from tests.env.playing import SPREAD, play_together, random_actions, same
from trigon_env import (
    TASKS,
    Positions,
    TrigonEnv,
    TrigonVectorEnv,
    deal_layout,
    observation_views,
    planes,
    solve,
)
from trigon_env.envs.options import MODES
from trigon_env.observations.planes import UNTURNED


def under_way(game="klondike_draw3", mode="decisions", count=8, steps=3, **keywords):
    envs = TrigonVectorEnv(count, game, mode=mode, **keywords)
    list(play_together([envs], envs.reset(seed=0)[1]["action_mask"], steps))
    return envs


def state(batch):
    return batch.in_play.to_arrays()


def shown(batch):
    return batch.observations(), batch.masks(), batch.over(), batch.foundation()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", SPREAD)
def test_a_batch_follows_the_environment_move_for_move(game, mode):
    envs, generator = TrigonVectorEnv(6, game, mode=mode), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    batch, ended = envs.positions(), np.zeros(6, np.bool_)
    expected = [observations, info["action_mask"], info["foundation"]]
    for _ in range(60):
        assert same(expected, [batch.observations(), batch.masks(), batch.foundation()])
        actions = random_actions(generator, batch.masks())
        was_over, paid = batch.over(), batch.step(actions)
        observations, rewards, terminated, _, info = envs.step(actions)
        assert same(paid, np.where(was_over, 0, rewards))
        now = [observations, info["action_mask"], info["foundation"]]
        for kept, new in zip(expected, now, strict=True):
            kept[~ended] = new[~ended]
        ended |= terminated
        assert same(batch.over(), ended)
    assert same(shown(Positions.from_observations(expected[0], game, mode)), shown(batch))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", SPREAD)
def test_a_batch_knows_nothing_unseen_once_reshuffled_or_built_from_observations(game, mode):
    true = under_way(game, mode).positions()
    built = Positions.from_observations(true.observations(), game, mode, seed=5)
    before = shown(true)
    true.reshuffle(5)
    assert same(shown(true), before)
    generator = np.random.default_rng(0)
    for _ in range(30):
        actions = random_actions(generator, built.masks()) * ~true.over()
        going = ~true.over() & ~built.over()
        true, built = true[going], built[going]
        true.step(actions[going]), built.step(actions[going])
        assert same(shown(true), shown(built))


def test_each_row_and_each_seed_gets_its_own_order():
    batch, decks = under_way().positions()[[0] * 50], []
    for seed in (0, 1, None, None, 2**100):
        batch.reshuffle(seed)
        decks += map(bytes, state(batch)["deck"])
    assert len(set(decks)) == 250


def test_rows_are_copies_and_may_repeat():
    envs = under_way()
    batch = envs.positions()
    observations, before = batch.observations(), state(batch)
    for rows in ([2, 2, -1], slice(None, None, -3), np.arange(8) < 3, np.array([7], np.uint8)):
        assert same(batch[rows].observations(), observations[rows])
    assert same(batch[3].observations(), observations[3:4])
    assert same(state(Positions.concatenate(batch)), before)
    for twin in (
        batch[:],
        copy.copy(batch),
        copy.deepcopy(batch),
        pickle.loads(pickle.dumps(batch)),
    ):
        twin.step(twin.masks().argmax(axis=1))
        twin.reshuffle(0)
    assert same(state(batch), before)
    batch.step(batch.masks().argmax(axis=1))
    assert same(state(envs.positions()), before)


def test_an_empty_batch_works():
    batch = under_way().positions()[[]]
    batch.step([]), batch.reshuffle(0)
    parts = [*shown(batch), *batch.expand(), *batch.afterstates("planes"), batch.solve_moves()]
    assert {len(part) for part in parts} == {0}


def test_a_single_environment_gives_its_true_cards_and_a_cut_off_game_goes_on():
    env = TrigonEnv("klondike")
    env.reset(seed=0)
    batch = env.positions()
    batch.step([0])
    assert same(batch.observations()[0], env.step(0)[0])
    cut_off = under_way("klondike", "full", steps=3, max_episode_steps=3).positions()
    assert not cut_off.over().any()


def test_a_batch_shows_planes_where_its_source_did_or_when_asked():
    batch = under_way(observation="planes").positions()
    compact = batch.observations("compact")
    assert same(batch.observations(), planes(compact, batch.rules))
    again = Positions.from_observations(batch.observations(), batch.rules)
    assert same(shown(again), shown(batch))
    assert same(
        Positions.from_observations(compact, batch.rules).observations("planes"), shown(batch)[0]
    )


def test_a_full_mode_observation_is_played_on_to_the_next_choice():
    observations = TrigonVectorEnv(8, "saratoga").reset(seed=0)[0]
    expected = TrigonVectorEnv(8, "saratoga", mode="decisions").reset(seed=0)[0]
    assert same(Positions.from_observations(observations, "saratoga").observations(), expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", SPREAD)
def test_children_and_what_they_show_before_a_card_turns(game, mode):
    batch = under_way(game, mode, count=12).positions()
    before = state(batch)
    children, rows, actions = batch.expand()
    assert same((rows, actions), np.nonzero(batch.masks() * ~batch.over()[:, None]))
    stepped = batch[rows]
    stepped.step(actions)
    assert same(shown(children), shown(stepped))

    afterstates, *pairs = batch.afterstates()
    assert same(pairs, [rows, actions]) and same(state(batch), before)
    unseen = [
        observation_views(each).cards == 0
        for each in (batch.observations()[rows], afterstates, children.observations())
    ]
    assert same(unseen[0], unseen[1])
    turned = (unseen[0] != unseen[2]).any(axis=(1, 2))
    assert same((afterstates != children.observations()).any(axis=1), turned)
    as_planes = batch.afterstates("planes")[0]
    if batch.rules.visibility != "known":  # There a face-down card is seen, but is not turned.
        assert same(as_planes[:, UNTURNED], unseen[0])
    assert same(as_planes[~turned], children.observations("planes")[~turned])
    batch.reshuffle(1)
    assert same((batch.afterstates()[0], batch.afterstates("planes")[0]), (afterstates, as_planes))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", ["trigon", "trigon_left", "klondike_draw3", "chinaman,passes=1"])
def test_verdicts_are_the_solvers_and_each_moves_is_its_childs(game, mode):
    solutions = {deal: solve(deal_layout(deal), game, budget=3000).verdict for deal in range(20)}
    known = {deal: int(found == "won") for deal, found in solutions.items() if found != "unknown"}
    assert set(known.values()) == {0, 1}
    envs = TrigonVectorEnv(len(known), game, mode=mode)
    envs.reset(options={"deal": list(known)})
    batch, budget = envs.positions(), 3000
    verdicts, by_move = batch.solve(budget=10 * budget), batch.solve_moves(budget=budget)
    assert verdicts.dtype == by_move.dtype == np.int8
    assert verdicts.tolist() == list(known.values())
    assert not by_move[batch.masks() == 0].any()
    children, rows, actions = batch.expand()
    assert same(by_move[rows, actions], children.solve(budget) * (batch.solve(budget)[rows] != 0))
    decided = (by_move != -1).all(axis=1)
    assert decided.any() and same(by_move.max(axis=1)[decided], verdicts[decided])


def test_a_small_budget_gives_unknown():
    assert -1 in under_way(steps=0).positions().solve(budget=1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda batch: batch[8], "no row 8 in a batch of 8"),
        (lambda batch: batch[[0, -9]], "no row -9"),
        (lambda batch: batch[np.array([2**64 - 1], np.uint64)], "no row"),
        (lambda batch: batch[[0.0]], "whole numbers or bools"),
        (lambda batch: batch[None], "whole numbers or bools"),
        (lambda batch: batch[[[0]]], "one dimension"),
        (lambda batch: batch[0, 1], "one dimension"),
        (lambda batch: batch[[True]], r"the shape \(8,\)"),
        (lambda batch: batch.step([0] * 7), r"the shape \(8,\)"),
        (lambda batch: batch.step([0.0] * 8), "whole numbers"),
        (lambda batch: batch.step([0] * 7 + [157]), "action of row 7 must be from 0 to 156"),
        (lambda batch: batch.step([0] * 7 + [-1]), "action of row 7"),
        (lambda batch: batch.step([0] * 7 + [13]), "KC>F is not legal in row 7"),
        (lambda batch: batch.reshuffle(-1), "seed must be from 0"),
        (lambda batch: batch.reshuffle(1.0), "seed must be a whole number"),
        (lambda batch: batch.solve(budget=0), "budget must be from 1"),
        (lambda batch: batch.observations("cards"), "unknown observation"),
        (lambda batch: Positions(batch.observations()), "from_observations"),
        (lambda batch: Positions.from_observations(batch.observations()[0]), "one row a game"),
        (lambda batch: Positions.from_observations(batch.observations("planes")[0]), "one row"),
        (lambda batch: Positions.from_observations(batch.observations() + 1), "observation 0"),
        (lambda batch: Positions.from_observations(batch.observations(), mode="x"), "unknown mode"),
        (lambda batch: Positions.concatenate([batch, under_way().positions()]), "cannot join"),
        (lambda batch: Positions.concatenate([batch, under_way("trigon").positions()]), "not of"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, cause):
    batch = under_way(mode="full").positions()
    before = state(batch)
    with pytest.raises((TypeError, ValueError, IndexError), match=cause):
        call(batch)
    assert same(state(batch), before)


@pytest.mark.parametrize(("task", "split"), [*((t, "train") for t in TASKS), (TASKS[-1], "test")])
def test_observations_of_a_task_give_a_batch_of_that_task(task, split):
    true = under_way(task, None, 24, split=split).positions()
    built = Positions.from_observations(true.observations(), task)
    assert same(shown(built), shown(true))
    built[:] = true
    generator = np.random.default_rng(0)
    while not true.over().all():
        actions = random_actions(generator, true.masks())
        assert same(built.step(actions), true.step(actions))
    assert same(shown(built), shown(true))
    assert Positions.from_observations(true.observations(), task, "full").mode == "full"


def test_a_batch_of_a_task_is_paid_as_the_task_pays():
    envs = under_way("Patience/Klondike-v0", None, 30)
    batch = Positions.from_observations(envs.in_play.shown(), "Patience/Klondike-v0")
    paid = np.zeros(30)
    while not batch.over().all():
        paid += batch.step(random_actions(np.random.default_rng(0), batch.masks()))
    assert paid.any() and same(paid, (batch.foundation() == 52).astype(float))


def test_only_the_plane_of_rules_tells_the_mixes_apart():
    batch = under_way(TASKS[-1], None).positions()
    for kind in ("compact", "planes"):
        with pytest.raises(ValueError, match="give 'planes_and_rules'"):
            Positions.from_observations(batch.observations(kind), TASKS[-1])
    with pytest.raises(ValueError, match="observation 0 are of none of the 48"):
        Positions.from_observations(under_way(TASKS[0], None).in_play.shown(), TASKS[-1])


def test_rows_are_copied_in():
    batch, other = under_way(count=4).positions(), under_way(steps=9).positions()
    expected = Positions.concatenate([other[5], batch[1], other[2], batch[3]])
    batch[[2, 0]] = other[[2, 5]]
    assert same(state(batch), state(expected))
    batch[::-1] = batch
    assert same(state(batch), state(expected[::-1]))
    batch[np.ones(4, np.bool_)] = other[7]
    for wrong, cause in [
        (other[:3], "2 rows cannot take 3"),
        (under_way("klondike").positions()[:2], "of klondike, not of klondike_draw3"),
        (under_way(mode="full").positions()[:2], "full mode"),
        (under_way(actions="shared").positions()[:2], "shared actions"),
        (other.observations()[:2], "must be a trigon_env.Positions"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            batch[:2] = wrong
    assert same(state(batch), state(other[[7] * 4]))
