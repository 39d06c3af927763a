"""Agreement with the recordings of PySolFC, Solvitaire and lonelybot."""

import numpy as np
import pytest

from tests.env.playing import legal_names
from trigon_env import GAMES, TrigonEnv, TrigonVectorEnv, pysol_layout, solve
from trigon_env.formats.layouts import deck_of
from trigon_env.rules import get_rules
from trigon_env.solver.verdicts import DEFAULT_BUDGET, UNKNOWN, VERDICTS, WON, solve_decks

VERDICT_OF = {True: "won", False: "lost"}


def of_game(lines, name):
    found = [line for line in lines if line["game"] == name]
    assert found
    return found


@pytest.mark.parametrize("name", GAMES)
def test_every_recorded_position_has_the_same_legal_moves(recordings, name):
    env = TrigonEnv(name, illegal="raise")
    for game in of_game(recordings("pysol_games"), name):
        _, info = env.reset(options={"layout": game["layout"]})
        for step in game["steps"]:
            assert legal_names(env, info["action_mask"]) == step["legal"], game["pysol"]
            _, _, terminated, _, info = env.step(env.parse_action(step["move"]))
            if terminated:
                break
        # PySolFC may go on after a game is stuck, but it banks nothing more.
        assert info["foundation"] == game["foundation"], game["pysol"]


def test_every_pysol_number_gives_the_recorded_layout(recordings):
    deals = recordings("pysol_deals") + recordings("pysol_games")
    numbers = {deal["pysol"] for deal in deals}
    assert 32_000 in numbers
    assert max(numbers) > 2**64
    for deal in deals:
        assert pysol_layout(deal["pysol"]) == deal["layout"], deal["pysol"]


def test_both_environments_deal_pysol_numbers(recordings):
    deals = recordings("pysol_deals")[::20]
    env, vector = TrigonEnv("saratoga"), TrigonVectorEnv(len(deals), "saratoga")
    observations, infos = vector.reset(options={"pysol": [deal["pysol"] for deal in deals]})
    assert (infos["deal"] == -1).all()
    for deal, expected in zip(deals, observations, strict=True):
        observation, info = env.reset(options={"pysol": deal["pysol"]})
        assert (env.layout(), info["deal"]) == (deal["layout"], -1)
        assert np.array_equal(observation, expected)


def test_both_solvers_agree_with_every_trigon_verdict(recordings):
    deals = of_game(recordings("solvitaire_verdicts"), "trigon")
    expected = [VERDICT_OF[deal["winnable"]] for deal in deals]
    verdicts, _ = solve_decks(GAMES["trigon"], np.array([deck_of(d["layout"]) for d in deals]))
    assert [VERDICTS[verdict] for verdict in verdicts] == expected
    assert [solve(deal["layout"]).verdict for deal in deals] == expected


def test_the_default_budget_decides_nearly_all_that_solvitaire_did(recordings):
    deals = [
        deal
        for deal in recordings("solvitaire_verdicts")
        if deal["game"] != "trigon" and deal["winnable"] is not None
    ]
    verdicts = [solve(deal["layout"], deal["game"]).verdict for deal in deals]
    for deal, verdict in zip(deals, verdicts, strict=True):
        assert verdict in (VERDICT_OF[deal["winnable"]], "unknown"), deal["pysol"]
    assert verdicts.count("unknown") <= 0.02 * len(deals)


@pytest.mark.parametrize("budget", [2_000, pytest.param(DEFAULT_BUDGET, marks=pytest.mark.ci_only)])
@pytest.mark.parametrize("name", ["klondike", "klondike_draw3"])
def test_no_verdict_with_returns_contradicts_lonelybot(recordings, name, budget):
    deals = of_game(recordings("lonelybot_verdicts"), name)
    decks = np.array([deck_of(deal["layout"]) for deal in deals])
    verdicts, _ = solve_decks(get_rules(f"{name},returns=true"), decks, budget)
    decided = verdicts != UNKNOWN
    winnable = np.array([deal["winnable"] for deal in deals])
    assert np.array_equal(verdicts[decided] == WON, winnable[decided])
    assert decided.mean() >= (0.99 if budget == DEFAULT_BUDGET else 0.8)
