"""What `expert` shows of its judgement: `values` and `advice`."""

import gymnasium as gym
import numpy as np
import pytest

from tests.agents.positions import met_in_play
from trigon_agents import load, playouts
from trigon_agents.expert.agent import weights_for
from trigon_agents.expert.planning_agent import PlanningAgent
from trigon_env import TASKS, Positions, TrigonVectorEnv, observation_views
from trigon_env.notation import parse_action, shared_actions
from trigon_env.rules import get_rules

GAMES = [
    "trigon",
    "klondike",
    "klondike_draw3,returns=true",
    "chinaman,fill_from_right=true",
    "klondike_draw3,spaces=any,passes=1,visibility=open",
]


def dealt(game, mode, count):
    envs = TrigonVectorEnv(count, game, mode=mode, split="validation")
    envs.reset(seed=0)
    return envs.positions()


@pytest.mark.parametrize("budget", [0, 8])
@pytest.mark.parametrize("mode", ["full", "onward", "decisions", "useful"])
@pytest.mark.parametrize("game", GAMES)
def test_each_action_on_offer_has_a_chance_that_owes_nothing_to_the_batch(game, mode, budget):
    observations, masks = met_in_play(game, mode, games=2, steps=40, every=13)
    values = load("expert", game, budget=budget).values(observations, masks)
    assert (np.isnan(values) == (masks == 0)).all()
    assert 0 <= np.nanmin(values) < np.nanmax(values) <= 1
    backwards = load("expert", game, budget=budget).values(observations[::-1], masks[::-1])
    np.testing.assert_array_equal(backwards[::-1], values)


@pytest.mark.parametrize("mode", ["full", "onward", "useful"])
def test_taking_the_best_value_ends_every_game_and_beats_the_heuristic(mode):
    batch, expert = dealt("klondike_draw3", mode, 60), load("expert", "klondike_draw3", budget=0)
    by_heuristic = playouts(batch, "heuristic").sum()
    for _ in range(600):
        batch.step(np.nanargmax(expert.values(batch.observations(), batch.masks()), axis=1))
    assert batch.over().all()
    won = (batch.foundation() == 52).astype(float)
    assert won.sum() > by_heuristic + 5
    assert expert.values(batch.observations(), batch.masks())[:, 0] == pytest.approx(won, abs=1e-5)


def test_with_every_card_known_and_a_budget_the_values_are_the_solvers_verdicts():
    batch = dealt("chinaman,visibility=known", "decisions", 6)
    values = load("expert", batch.rules).values(batch.observations(), batch.masks())
    verdicts = batch.solve_moves(20_000)
    decided = (batch.masks() == 1) & (verdicts >= 0)
    assert decided.sum() > 5
    assert values[decided].tolist() == verdicts[decided].tolist()


@pytest.mark.parametrize(("game", "gain"), [("klondike", 0), ("klondike_draw3", 0.19)])
def test_the_planners_gain_is_added_to_the_networks_log_odds(game, gain):
    rules, seen = get_rules(game), met_in_play(game, "useful", games=2, steps=40, every=13)
    own = PlanningAgent(rules, weights_for(rules), "useful", 0, 0).values(*seen)
    values, in_doubt = load("expert", game, budget=0).values(*seen), (own > 0.01) & (own < 0.99)
    odds, own_odds = (each[in_doubt] / (1 - each[in_doubt]) for each in (values, own))
    assert in_doubt.any()
    np.testing.assert_allclose(odds, own_odds * np.exp(gain))


def test_the_idle_passes_of_onward_mode_change_no_value():
    observations, masks = met_in_play("klondike_draw3", "onward", games=2, steps=40, every=13)
    expert = load("expert", "klondike_draw3", budget=0)
    values, idle_passes = (
        expert.values(observations, masks),
        observation_views(observations).redeals,
    )
    assert idle_passes.any()
    idle_passes[...] = 0
    np.testing.assert_array_equal(expert.values(observations, masks), values)


@pytest.mark.parametrize("task", [task for task in TASKS if "Mixes" not in task])
def test_it_plays_and_judges_a_task_as_the_task_shows_it(task):
    envs = gym.make_vec(task, 2, illegal="raise", split="validation")
    observations, info = envs.reset(seed=0)
    rules = envs.positions().rules
    expert, own_numbers = load("expert", rules, budget=0), shared_actions(rules)
    for _ in range(15):
        masks = info["action_mask"]
        values = expert.values(observations, masks)
        assert (np.isnan(values) == (masks == 0)).all()
        plain = envs.positions().observations("compact"), masks[:, own_numbers]
        np.testing.assert_array_equal(values[:, own_numbers], expert.values(*plain))
        actions = expert.act(observations, masks)
        assert actions.tolist() == own_numbers[expert.act(*plain)].tolist()
        observations, _, _, _, info = envs.step(actions)
    with pytest.raises(ValueError, match=r"mask 0 allows a move that .* never has"):
        expert.act(observations, np.ones_like(masks))


def test_a_mask_that_allows_an_illegal_move_is_refused():
    batch = dealt("klondike", "decisions", 2)
    masks = batch.masks()
    masks[1, parse_action(batch.rules, "KH>F")] = 1
    with pytest.raises(ValueError, match="mask 1 allows an action that is not legal"):
        load("expert", "klondike", budget=0).values(batch.observations(), masks)


@pytest.mark.parametrize("game", GAMES)
def test_advice_ranks_each_legal_move_and_gives_a_line_to_the_first_new_card(game):
    expert, rules = load("expert", game, budget=0), get_rules(game)
    for observation in met_in_play(game, "full", games=2, steps=61, every=30)[0]:
        batch = Positions.from_observations(observation[None], game, "full", seed=1)
        unseen = (observation_views(observation).cards == 0).sum()
        moves, line = expert.advice(observation)
        legal = [] if batch.over()[0] else np.flatnonzero(batch.masks()).tolist()
        assert sorted(parse_action(rules, move) for move, _ in moves) == legal
        assert moves == sorted(moves, key=lambda each: -each[1])
        if moves:
            values = expert.values(observation[None], batch.masks())[0]
            assert all(chance == values[parse_action(rules, move)] for move, chance in moves)
        for move in line:
            assert (observation_views(batch.observations()).cards == 0).sum() == unseen
            batch.step([parse_action(rules, move)])
        assert (
            batch.over()[0] or (observation_views(batch.observations()).cards == 0).sum() < unseen
        )
