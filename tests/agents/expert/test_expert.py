"""The agent `expert`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import trigon_agents.expert
from tests.env.playing import SPREAD
from trigon_agents import evaluate, load, playouts
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.evaluation.workers import Workers
from trigon_agents.expert.agent import GENERAL, NETWORKS, network_for
from trigon_agents.other_modes import InOtherMode
from trigon_agents.policies.policy_file import read_info
from trigon_agents.results.deals import Deals
from trigon_env import GAMES, TrigonVectorEnv, deal_layout, solve
from trigon_env.envs.options import SPLITS
from trigon_env.envs.tasks import HELD_OUT_MIXES, TRAINING_MIXES
from trigon_env.rules import get_rules
from trigon_train.studies.expert import estimates_and_wins
from trigon_train.training.config_file import read_config
from trigon_train.training.stored_settings import fingerprint

VALIDATION = SPLITS["validation"].start
WEIGHTS = Path(trigon_agents.expert.__file__).parent


def played(game, count, first=VALIDATION, wrap=lambda agent, rules: agent, **keywords):
    rules = get_rules(game)
    return play_deals(
        wrap(load("expert", game, **keywords), rules), "x", rules, Deals(first, count)
    )


def first_choices(game, count):
    envs = TrigonVectorEnv(count, game, mode="decisions", split="validation")
    observations, info = envs.reset(seed=0)
    return envs, observations, info["action_mask"]


def test_each_network_is_made_by_a_shipped_config_and_all_are_small():
    assert set(WEIGHTS.glob("*.safetensors")) == set(NETWORKS.values())
    for name, path in NETWORKS.items():
        info = read_info(path)
        assert (info.config, info.seed) == (fingerprint(read_config(f"expert-{name}")), 0)
        assert name == GENERAL or network_for(get_rules(info.game)) == name
    assert sum(path.stat().st_size for path in NETWORKS.values()) < 25_000_000


def test_no_network_has_met_a_held_out_mix_or_a_variant_of_one():
    def outline(rules):
        return rules.build, rules.spaces, rules.draw, rules.passes

    infos = [read_info(path) for path in NETWORKS.values()]
    met = {get_rules(game) for info in infos for game in (info.game, *info.mixes)}
    assert met > set(TRAINING_MIXES)
    assert set(map(outline, met)).isdisjoint(map(outline, HELD_OUT_MIXES))


@pytest.mark.parametrize("game", ["klondike", "klondike_draw3"])
def test_shown_full_mode_it_turns_through_the_stock_and_then_plays_on(game):
    envs, expert = TrigonVectorEnv(4, game, illegal="raise"), load("expert", game, budget=0)
    observations, info = envs.reset(seed=1)
    for step in range(80):
        actions = expert.act(observations, info["action_mask"])
        assert step >= 24 // GAMES[game].draw or not actions.any()
        observations, _, _, _, info = envs.step(actions)
    assert info["foundation"].any()


@pytest.mark.parametrize("game", SPREAD)
def test_it_finishes_every_game_with_legal_moves(game):
    outcomes = played(game, 3, budget=4)
    assert not (outcomes.illegal | outcomes.cut_off).any()


@pytest.mark.ci_only
@pytest.mark.parametrize(
    "game",
    [
        *(game for game, rules in GAMES.items() if not rules.trigon_like),
        "klondike,spaces=any,draw=2",
        "chinaman,draw=4,passes=5,returns=true",
    ],
)
def test_it_beats_the_heuristic_by_its_network_alone(game):
    deals = 400 if game == "thumb_and_pouch" else 100
    result = evaluate(
        ["expert,budget=0"], game, deals=deals, first=VALIDATION, solver_budget=0, workers=1
    )
    difference = result["agents"][0]["difference"]
    assert difference["significant"]
    assert difference["value"] > 0


@pytest.mark.parametrize(
    "game",
    [
        "saratoga",
        "chinaman,visibility=known",
        "klondike_draw3,visibility=known,returns=true",
        "trigon,visibility=open",
    ],
)
def test_where_nothing_is_hidden_it_wins_what_the_solver_does(game):
    verdicts = [solve(deal_layout(VALIDATION + n), game, budget=10_000).verdict for n in range(20)]
    winnable = np.array(verdicts) == "won"
    assert winnable.any()
    assert played(game, 20, budget=1).won[winnable].all()


@pytest.mark.parametrize("game", ["klondike_draw3", "saratoga", "chinaman"])
def test_a_deal_goes_alike_in_any_batch_and_in_full_mode(game):
    together = played(game, 6, budget=8)
    assert played(game, 2, VALIDATION + 4, budget=8).moves.tolist() == together.moves[4:].tolist()
    in_full_mode = played(game, 6, wrap=InOtherMode, budget=8)
    assert in_full_mode.won.tolist() == together.won.tolist()
    assert not in_full_mode.cut_off.any()


def test_it_keeps_to_the_mask_of_useful_mode():
    envs = TrigonVectorEnv(4, "saratoga", mode="useful", illegal="raise", split="validation")
    agent, wins = load("expert", "saratoga", budget=1), 0
    observations, info = envs.reset(seed=0)
    for _ in range(120):
        observations, _, _, _, info = envs.step(agent.act(observations, info["action_mask"]))
        wins += info["is_success"].sum()
    assert wins


@pytest.mark.ci_only
@pytest.mark.parametrize("game", ["trigon", "klondike_draw3", "chinaman"])
def test_its_estimate_is_its_share_of_wins_on_reshuffles(game):
    envs, observations, _ = first_choices(game, 2)
    agent = load("expert", game, budget=0)
    for row, estimate in enumerate(agent.chances(observations)):
        copies = envs.positions()[[row] * 100]
        copies.reshuffle(1)
        assert estimate == pytest.approx(playouts(copies, agent).mean(), abs=0.18)


@pytest.mark.ci_only
def test_its_estimates_are_calibrated():
    rules = GAMES["klondike_draw3"]
    estimates, won = estimates_and_wins(rules, Deals(VALIDATION, 160), 0, Workers(1))
    for group in (estimates < 0.25, (estimates >= 0.25) & (estimates < 0.75), estimates >= 0.75):
        error = np.sqrt((estimates * (1 - estimates))[group].sum())
        assert group.sum() > 15
        assert abs((won - estimates)[group].sum()) < 3 * error


@pytest.mark.slow
def test_it_needs_no_torch():
    program = (
        "import sys, trigon_agents\n"
        "trigon_agents.evaluate(['expert,budget=0'], 'klondike', deals=1, solver_budget=0)\n"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("budget", [-1, 1.5, "many"])
def test_a_bad_budget_is_named(budget):
    with pytest.raises((TypeError, ValueError), match="budget must be"):
        load("expert", "klondike", budget=budget)
