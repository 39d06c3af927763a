"""The moves that the report marks in a lost game."""

import dataclasses
import re
from itertools import product

import numpy as np
import pytest

from trigon_agents import load
from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.other_modes import InOtherMode
from trigon_agents.results.deals import Deals
from trigon_env import GameRecord, TrigonEnv, solve
from trigon_env.envs.tasks import HELD_OUT_MIXES
from trigon_env.rules import get_rules
from trigon_env.solving import Solution
from trigon_train.report import turning_points
from trigon_train.report.losses import Loss, LossFinder, viewer_data

BUDGET = 200_000
DRAWER = "tests.agents.users:Drawer"


def greedy_in_full_mode(game):
    return InOtherMode(load("greedy", game), get_rules(game))


class Erratic:
    """Plays a masked action now and then."""

    mode = "decisions"

    def __init__(self, game, seed):
        self._greedy, self._chance = load("greedy", game), np.random.default_rng(seed)

    def act(self, observations, masks):
        slips = self._chance.random(len(masks)) < 0.3
        return np.where(slips, masks.argmin(axis=1), self._greedy.act(observations, masks))


def found_in(loser, winner, game, deals, wanted=3, budget=BUDGET):
    entrants, game = [Entrant.named(loser), Entrant.named(winner)], Game.of(game)
    finder = LossFinder(entrants, [loser], game, wanted, seed=0, solver_budget=budget)
    comparison = Comparison(entrants, game, Deals(0, deals), solver_budget=1)
    comparison.run(Workers(1), on_piece=finder.add)
    return finder.losses()[0]


def losses_of(*arguments, **keywords):
    return found_in(*arguments, **keywords).shown


def marked_frames(loss, view):
    return [mark["frame"] for mark in viewer_data([loss])[0]["views"][view]["marks"]]


def board(frame):
    return {key: frame[key] for key in frame.keys() - {"number", "move", "draws"}}


def first_differing_actions(one, other, game, deal):
    env, agents = TrigonEnv(game, mode="decisions"), [load(one, game), load(other, game)]
    observation, info = env.reset(options={"deal": deal})
    while True:
        actions = [agent.act(observation[None], info["action_mask"][None])[0] for agent in agents]
        if actions[0] != actions[1]:
            return [env.action_name(action) for action in actions]
        observation, *_, info = env.step(actions[0])


@pytest.fixture(scope="module", params=["trigon", "klondike", "klondike_draw3", "chinaman"])
def losses(request):
    deals = 400 if request.param == "trigon" else 100
    found = losses_of("greedy", "heuristic", request.param, deals)
    assert len(found) == 3
    return found


def test_games_part_in_one_position_where_the_agents_first_choose_differently(losses):
    for loss in losses:
        record, frames = loss.parting.loser.game.record, marked_frames(loss, "parting")
        assert board(frames[0]) == board(frames[1])
        expected = first_differing_actions("greedy", "heuristic", record.rules, record.deal)
        assert [frame["move"] for frame in frames] == expected


def test_the_solver_wins_before_the_losing_move_and_not_after_it(losses):
    for loss in losses:
        record, (bad, good) = loss.losing.loser.game.record, marked_frames(loss, "losing")
        before, after = (
            solve(dataclasses.replace(record, moves=record.moves[:count]), budget=BUDGET).verdict
            for count in (bad["number"] - 1, bad["number"])
        )
        assert before == "won"
        assert after == ("unknown" if "is unknown" in loss.losing.note else "lost")
        assert bad["move"] == record.moves[bad["number"] - 1] != good["move"]
        assert board(bad) == board(good)
        assert loss.losing.winner.game.won


def test_the_solver_stands_in_where_the_winner_went_another_way():
    losses = losses_of("greedy", "heuristic", "klondike_draw3", 100)
    late = [loss for loss in losses if loss.losing.loser.shown > loss.parting.loser.move]
    assert late
    for loss in late:
        assert loss.losing.winner.game.player == "the solver"
        assert "heuristic never reaches this position" in loss.losing.note


def test_games_of_two_modes_show_the_last_position_that_they_share_and_two_moves():
    losses = losses_of(f"{__name__}:greedy_in_full_mode", "heuristic", "trigon", 600, wanted=5)
    for loss, view in product(losses, ("parting", "losing")):
        lost, won = marked_frames(loss, view)
        assert board(lost) == board(won)
        assert lost["move"] != won["move"]
    apart = [loss.parting for loss in losses if "the last position" in loss.parting.note]
    assert apart
    for view in apart:
        later = view.loser.game.observations[view.loser.shown + 1 :]
        assert set(map(bytes, later)).isdisjoint(map(bytes, view.winner.game.observations))


def test_a_game_that_met_the_step_limit_says_so():
    (loss,) = losses_of(DRAWER, "heuristic", "trigon", 20, wanted=1)
    (deal,) = viewer_data([loss])
    assert f"{DRAWER} meets the step limit" == deal["games"][0]["title"]
    assert deal["games"][0]["ending"] == "Stopped at the step limit"
    assert deal["views"].keys() == {"parting"}
    assert "the solver can still win" in deal["views"]["parting"]["note"]


def test_no_move_is_called_losing_without_the_solvers_proof(monkeypatch):
    (loss,) = losses_of("greedy", "heuristic", "klondike_draw3", 100, wanted=1)
    lost, won, move = loss.parting.loser.game, loss.parting.winner.game, loss.losing.loser.move

    def unsure_just_after(record: GameRecord, budget):
        return Solution("unknown") if len(record.moves) == move + 1 else solve(record)

    monkeypatch.setattr(turning_points, "solve", unsure_just_after)
    unsure = Loss.of(lost, won, 7).losing
    assert unsure.loser.move == move
    assert "finds no win within 7 positions" in unsure.note
    assert f"is unknown; it is lost after move {move + 2}." in unsure.note

    monkeypatch.delattr(turning_points, "solve")
    unsolved = Loss.of(lost, won, 0)
    assert unsolved.losing is None
    assert "solver was left out" in unsolved.remarks[0]


@pytest.mark.parametrize(
    ("loser", "winner", "reason"),
    [("greedy", "random", "ended otherwise"), (f"{__name__}:Erratic", "heuristic", "masked")],
)
def test_a_game_of_chance_is_shown_only_if_it_ends_as_before(loser, winner, reason):
    found = found_in(loser, winner, "trigon", 1500, budget=0)
    assert found.shown
    for deal in viewer_data(found.shown):
        lost, won = (game["frames"][-1]["score"] for game in deal["games"])
        assert lost != "won" == won
    why = re.search(r"leaves out (?:\d+: )?(.*)", found.account())[1]
    assert reason in why
    assert sum(map(int, re.findall(r"\d+", why))) == found.count - len(found.shown)


def test_every_deal_that_only_the_other_won_is_counted():
    mine, theirs = (
        play_deals(load(name), name, get_rules("trigon"), Deals(0, 1500)).won
        for name in ("greedy", "heuristic")
    )
    count = (theirs & ~mine).sum()
    assert found_in("greedy", "heuristic", "trigon", 1500, budget=0).account() == (
        f"greedy lost {count} deals that another agent won. The viewer shows 3 and leaves out "
        f"{count - 3} beyond the limit of --losses."
    )


def test_a_deal_of_mixes_is_shown_under_its_own_rules():
    losses = losses_of("greedy", "heuristic", "Patience/Mixes-v0", 60, budget=0)
    records = [loss.parting.loser.game.record for loss in losses]
    assert [each.rules for each in records] == [HELD_OUT_MIXES[each.deal % 11] for each in records]
    assert len({each.rules for each in records}) > 1
    assert records[0].rules.name in losses[0].remarks[0]
