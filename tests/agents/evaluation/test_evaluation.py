"""Paired comparisons, and faulty agents in them."""

import json
import re

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from tests.agents import users
from tests.agents.positions import untrained_policy
from tests.agents.users import MARKED_DEAL, First, Gambler, Remembering
from tests.optional import require
from tests.processes import SAMPLES
from trigon_agents import evaluate, load
from trigon_agents.answers import FORFEIT
from trigon_agents.results.evaluations import Evaluation, read_evaluation
from trigon_agents.results.files import read_results
from trigon_agents.results.summary import as_text
from trigon_env import TrigonEnv, deal_layout, observation_views, solve
from trigon_env.engine.state import NOT_SEEN
from trigon_env.formats.layouts import LAST_DEAL

USERS = "tests.agents.users"


def played_alone(name, game, deal):
    """Whether it won, the cards banked and the plain moves."""
    agent = load(name, game)
    env = TrigonEnv(game, mode=agent.mode)
    (observation, info), over = env.reset(options={"deal": deal}), False
    while not over:
        action = agent.act(observation[None], info["action_mask"][None])[0]
        observation, _, over, _, info = env.step(action)
    return info["is_success"], info["foundation"], len(env.moves())


@pytest.mark.parametrize("game", ["trigon", "trigon_left"])
def test_the_figures_are_those_of_single_games(game):
    deals = range(100, 160)
    games = [played_alone("greedy", game, deal) for deal in deals]
    won = {deal for deal, each in zip(deals, games, strict=True) if each[0]}
    reference_won = {deal for deal in deals if played_alone("heuristic", game, deal)[0]}
    evaluation = evaluate("greedy", game, deals=60, first=100, workers=1)
    (greedy,) = evaluation["agents"]
    assert (greedy["wins"], evaluation["reference"]["wins"]) == (len(won), len(reference_won))
    assert greedy["mean_banked"] == sum(each[1] for each in games) / 60
    assert greedy["moves_per_win"] == sum(each[2] for each in games if each[0]) / len(won)
    assert greedy["difference"]["only_this_won"] == len(won - reference_won)
    assert greedy["difference"]["only_other_won"] == len(reference_won - won)


def test_the_ceiling_is_the_solvers():
    winnable = sum(solve(deal_layout(deal)).verdict == "won" for deal in range(200))
    evaluation = evaluate(["greedy"], deals=200, workers=1)
    assert (evaluation["solver"]["won"], evaluation["solver"]["lost"]) == (winnable, 200 - winnable)
    (greedy,) = evaluation["agents"]
    assert greedy["share_of_winnable"] == [greedy["wins"] / winnable] * 2


def test_the_baselines_win_their_share_of_winnable_deals():
    evaluation = evaluate(["random", "greedy", "heuristic"], deals=30_000, workers=1)
    random, greedy, heuristic = (agent["share_of_winnable"][0] for agent in evaluation["agents"])
    assert random == pytest.approx(0.76, abs=0.02)
    assert greedy > 0.77
    assert heuristic > 0.85
    assert "random is significantly worse than heuristic." in as_text(evaluation)


def test_a_small_sample_is_said_to_show_nothing():
    text = as_text(evaluate("greedy", deals=1, first=LAST_DEAL, workers=1))
    assert "The difference between greedy and heuristic is not significant." in text


@pytest.mark.parametrize(
    ("name", "fault", "deal"),
    [
        ("RaisesOnOneDeal", "raised RuntimeError: unlucky", MARKED_DEAL),
        ("OutOfRangeOnOneDeal", "returned the action 105, outside 0 to 104", MARKED_DEAL),
        ("Misshapen", "returned the shape (20, 105) for 20 games", 3),
        ("Silent", "returned the shape () for 20 games", 3),
        ("Ragged", "returned rows of different lengths", 3),
        ("Fractional", "returned float64 values, not whole numbers", 3),
    ],
)
def test_a_faulty_agent_is_reported_by_name_with_the_deal(name, fault, deal):
    with pytest.raises(ValueError, match=re.escape(f"{USERS}:{name} {fault}, on deal {deal}")):
        evaluate(f"{USERS}:{name}", deals=20, first=3, workers=1)


def test_masked_actions_are_counted_and_the_first_deal_is_named():
    evaluation = evaluate(f"{USERS}:MaskedOnOneDeal", deals=20, workers=1)
    (agent,) = evaluation["agents"]
    assert (agent["illegal_games"], agent["cut_off_games"]) == (1, 1)
    assert re.search(f"OneDeal played masked .* first on deal {MARKED_DEAL}", as_text(evaluation))


def test_an_agent_that_writes_on_its_input_changes_nothing():
    names = [f"{USERS}:First", f"{USERS}:Scribbler"]
    clean, scribbler = evaluate(names, deals=100, workers=1)["agents"]
    assert scribbler | {"name": clean["name"]} == clean


@pytest.mark.slow
def test_runs_of_one_config_get_a_mean_across_seeds(tmp_path):
    require("torch", "safetensors")
    for seed in (0, 1):
        untrained_policy(tmp_path / "runs" / f"seed-{seed}" / "policy.safetensors", seed=seed)
    other = untrained_policy(tmp_path / "other", seed=2, config="b")
    evaluation = evaluate([tmp_path / "runs", other], deals=60, workers=1)
    runs, (group,) = evaluation["agents"][:2], evaluation["across_seeds"]
    assert group["runs"] == [run["name"] for run in runs]
    assert group["win_rate"] == pytest.approx((runs[0]["win_rate"] + runs[1]["win_rate"]) / 2)
    assert 0 <= group["interval"][0] <= group["win_rate"] <= group["interval"][1] <= 1


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"deals": 0}, "the number of deals must be from 1"),
        ({"deals": 1.5}, "the number of deals must be a whole number"),
        ({"first": -1}, "deal.* must be from 0"),
        ({"first": LAST_DEAL, "deals": 2}, "deal numbers end at"),
        ({"deals": []}, "deals must list from 1"),
        ({"deals": [4, 9, 4]}, "deal 4 is listed more than once"),
        ({"deals": [4], "first": 2}, "a list of deals or first, not both"),
        ({"deals": [4], "split": "validation"}, "deal 4 is outside the validation split"),
        ({"split": "valid"}, "unknown split 'valid'"),
        ({"agents": [load("greedy", "klondike")], "game": "saratoga"}, "made for klondike, not"),
        ({"judge": "greedy"}, "greedy has no values to judge by"),
        ({"judge": First()}, "give the judge by its name"),
        ({"transcript": "said.jsonl"}, "a transcript is for agents from from_text"),
        ({"seed": 2**64}, "seed must be from 0"),
        ({"workers": 0}, "workers must be from 1"),
        ({"solver_budget": -1}, "solver_budget must be from 0"),
        ({"reference": "gredy"}, "unknown agent 'gredy'"),
        ({"agents": {"m": [First(), First()]}, "reference": "m"}, "name one, as m/seed-0"),
        ({"agents": {"mine": object()}}, "the agent mine needs a method act"),
        ({"agents": {"mine": First}}, "mine is the class First: give an instance"),
        ({"agents": {"mine": []}}, "the list of agents for mine is empty"),
        ({"agents": {7: "greedy"}}, "name of an agent must be text, not 7"),
        ({"agents": {"mine": Gambler(games_at_once=0)}}, "games_at_once of mine must be from 1"),
        ({"agents": ["greedy,as=a", "random,as=a"]}, "two different agents are called a"),
    ],
)
def test_a_bad_argument_is_named(keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        evaluate(**{"agents": "greedy"} | keywords)


def test_objects_and_names_are_ranked_and_tested_against_any_reference():
    agents = {"old": "random", "mine": load("heuristic", "klondike"), "first": First()}
    evaluation = evaluate(agents, "klondike", deals=40, reference="old", solver_budget=0)
    old, mine, first = evaluation["agents"]
    assert (evaluation["reference"], old["difference"]) == (old, None)
    assert mine["difference"]["value"] == (mine["wins"] - old["wins"]) / 40
    assert (evaluation["best"], evaluation["ranking"]) == ("mine", ["mine", "old", "first"])
    behind = [test["difference"]["value"] for test in evaluation["pairs"][:2]]
    assert behind == [(mine["wins"] - each["wins"]) / 40 for each in (old, first)]
    text = as_text(evaluation)
    assert "points over old" in text
    assert "The best is mine" in text
    assert "heuristic" not in text


def test_a_budget_of_zero_never_calls_the_solver(monkeypatch):
    monkeypatch.delattr("trigon_agents.evaluation.comparison.solve_decks")
    evaluation = evaluate("greedy", deals=50, workers=1, solver_budget=0)
    assert (evaluation["solver"], evaluation["agents"][0]["share_of_winnable"]) == (None, None)
    assert "solver" not in as_text(evaluation)
    assert TypeAdapter(Evaluation).validate_python(evaluation) == evaluation


def test_the_baselines_play_as_they_did_in_the_first_release():
    stored = json.loads((SAMPLES / "run-v1" / "evaluation.json").read_text())["agents"][1:]
    again = evaluate(["random", "greedy", "heuristic"], deals=300, workers=1)["agents"]
    for key in ("wins", "mean_banked", "moves_per_win", "share_of_winnable"):
        assert [agent[key] for agent in again] == [agent[key] for agent in stored]


@pytest.mark.parametrize(
    ("keywords", "deals", "batches"),
    [("", 1000, [1000]), ("", 5000, [1716, 1716, 1568]), (",games_at_once=40", 100, [40, 40, 20])],
)
def test_an_agent_is_built_once_for_each_large_batch(keywords, deals, batches, monkeypatch):
    built = []

    class Watched(Gambler):
        def __init__(self, games_at_once=None):
            super().__init__(0, games_at_once)
            built.append(rows := [])
            self.rows = rows

        def act(self, observations, masks):
            self.rows.append(len(masks))
            return super().act(observations, masks)

    monkeypatch.setattr(users, "Gambler", Watched)
    evaluate(f"{USERS}:Gambler{keywords}", deals=deals, workers=1, solver_budget=0)
    assert [rows[0] for rows in built] == batches


def test_search_plays_a_deal_alike_among_any_others():
    def banked(first, deals):
        evaluation = evaluate("search,budget=8", deals=deals, first=first, workers=1)
        return round(evaluation["agents"][0]["mean_banked"] * deals)

    assert banked(0, 90) == banked(0, 35) + banked(35, 55)


def test_a_game_keeps_its_number_which_tells_nothing_of_the_deal():
    agent, elsewhere = Remembering(), Remembering()
    evaluate({"a": agent}, deals=30, solver_budget=0)
    for deal, (game, shown) in enumerate(agent.shown.items()):
        env, alone = TrigonEnv(mode="decisions"), Remembering()
        (observation, info), over = env.reset(options={"deal": deal}), False
        while not over:
            (action,) = alone.act(observation[None], info["action_mask"][None], np.array([game]))
            observation, _, over, _, info = env.step(action)
        assert alone.shown[game] == shown

    evaluate({"a": elsewhere}, deals=30, first=500, solver_budget=0)
    assert list(elsewhere.shown) == list(agent.shown)
    evaluate({"a": agent, "b": agent}, deals=2500, solver_budget=0)
    assert len(agent.shown) == 30 + 2 * 2500


def test_a_users_seeds_get_a_mean_and_are_compared_with_another_methods():
    by_name = {f"b,seed={seed}": f"{USERS}:Gambler,seed={seed}" for seed in (3, 4, 5)}
    evaluation = evaluate({"a": [First(), First()], **by_name}, deals=200, solver_budget=0)
    named, listed = evaluation["across_seeds"]
    assert (named["runs"], listed["runs"]) == (list(by_name), ["a/seed-0", "a/seed-1"])
    assert listed["interval"] == pytest.approx(evaluation["agents"][0]["interval"])
    assert [each["other"] for each in named["differences"]] == ["heuristic", "a"]
    assert named["differences"][1]["value"] == pytest.approx(named["win_rate"] - listed["win_rate"])


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize(
    "sample", ["run-v1/evaluation.json", "evaluation-v2.json", "3fa3c92/evaluation.json"]
)
def test_a_stored_evaluation_opens_whole(sample):
    stored = json.loads((SAMPLES / sample).read_text())
    opened = read_evaluation(json.loads((SAMPLES / sample).read_text()))
    tests, _ = stored.pop("against_best", []), stored.pop("format")
    assert holds(opened, stored)
    for test, pair in zip(tests, opened["pairs"], strict=False):
        assert pair == test | {"name": opened["best"], "other": test["name"]}
    text = as_text(opened)
    assert text.startswith(f"{stored['game']}, {stored['deals']} deals")
    assert text.count("heuristic") > len(stored["agents"])


def test_what_is_called_significant_is_so_after_the_correction():
    class WinsFewer(First):
        """The heuristic, but it forfeits the last six games that it would win."""

        may_forfeit = True

        def act(self, observations, masks):
            given_up = (observations[:, None] == openings).all(axis=2).any(axis=1)
            return np.where(given_up, FORFEIT, load("heuristic").act(observations, masks))

    won = [deal for deal in range(120) if played_alone("heuristic", "trigon", deal)[0]]
    env = TrigonEnv(mode="decisions")
    openings = np.array([env.reset(options={"deal": deal})[0] for deal in won[-6:]])
    evaluation = evaluate({"a": WinsFewer(), "b": "heuristic"}, deals=120, solver_budget=0)
    difference = evaluation["agents"][0]["difference"]
    assert (difference["p_value"], difference["significant"]) == (pytest.approx(2 / 64), False)
    assert "significantly worse" not in as_text(evaluation)
    assert re.search(r"^a .* 0\.094$", as_text(evaluation), re.MULTILINE)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("interval", []),
        ("interval", [0.2, 0.1]),
        ("interval", [0.1, float("nan")]),
        ("share_of_winnable", [0.5]),
        ("win_rate", 1.5),
        ("wins", -1),
        ("wins", "7"),
        ("moves_per_win", float("inf")),
    ],
)
def test_a_damaged_value_is_refused_by_name(key, value):
    stored = json.loads((SAMPLES / "evaluation-v2.json").read_text())
    stored["agents"][0][key] = value
    with pytest.raises(ValidationError, match=f"agents.0.{key}"):
        read_evaluation(stored)


def test_a_list_of_deals_is_played_in_the_agents_own_game_and_saved(tmp_path):
    deals, game, file = [230, 5, 17, 2**40], "klondike", tmp_path / "mine.json"
    evaluation = evaluate({"mine": load("greedy", game)}, deals=deals, save=file, solver_budget=50)
    games = [played_alone("greedy", game, deal) for deal in deals]
    assert (evaluation["game"], evaluation["listed"]) == (game, deals)
    assert evaluation["agents"][0]["mean_banked"] == sum(each[1] for each in games) / 4
    assert as_text(evaluation).startswith("klondike, 4 deals from a list")
    assert read_results(file)[0].records[0].won.tolist() == [each[0] for each in games]


def test_the_ceiling_of_a_list_is_that_of_its_deals():
    deals = list(range(90, 0, -3))
    winnable = sum(solve(deal_layout(deal)).verdict == "won" for deal in deals)
    assert evaluate("random", deals=deals)["solver"]["won"] == winnable


def test_a_split_a_first_deal_and_a_range_can_mean_the_same_deals():
    expected = evaluate("greedy", deals=30, first=2**40 + 5)
    assert evaluate("greedy", deals=30, first=5, split="validation") == expected
    assert evaluate("greedy", deals=range(2**40 + 5, 2**40 + 35)) == expected


def test_every_pair_is_tested_and_equal_wins_are_a_tie():
    evaluation = evaluate(
        {"z": "heuristic", "a": "random", "b": "greedy"}, "klondike", deals=150, solver_budget=0
    )
    assert evaluation["tied"] == ["heuristic", "z"]
    last = evaluation["pairs"][-1]
    alone = evaluate({"a": "random"}, "klondike", deals=150, reference="greedy", solver_budget=0)
    assert (len(evaluation["pairs"]), last["name"], last["other"]) == (6, "a", "b")
    assert last["difference"] == alone["agents"][0]["difference"]
    text = as_text(evaluation)
    assert "It is a tie: heuristic and z have the most wins." in text
    assert "The best is" not in text
    assert re.search(r"^a +b +\+\d", text, re.MULTILINE)


def test_an_agent_stuck_on_a_masked_action_is_not_asked_a_thousand_times():
    class Stuck(First):
        calls = 0

        def act(self, observations, masks):
            self.calls += 1
            return masks.argmin(axis=1)

    (row,) = evaluate([agent := Stuck()], "klondike", deals=5, solver_budget=0)["agents"]
    assert (agent.calls, row["illegal_games"], row["cut_off_games"]) == (50, 5, 5)


class Quitter(Remembering):
    """Forfeits each game at its second choice."""

    mode, may_forfeit = "full", True

    def act(self, observations, masks, games):
        actions = super().act(observations, masks, games)
        self.said = [{"row": row, "reply": "é\n"} for row in range(len(masks))]
        return np.where([len(self.shown[game]) == 2 for game in games], FORFEIT, actions)

    def take_exchanges(self):
        return self.said


def test_a_forfeit_loses_the_game_and_the_transcript_has_every_exchange(tmp_path):
    file = tmp_path / "said.jsonl"
    evaluation = evaluate({"mine": Quitter()}, deals=[9, 4], transcript=file, solver_budget=0)
    (row,) = evaluation["agents"]
    assert [row[f"{kind}_games"] for kind in ("forfeited", "illegal", "cut_off")] == [2, 2, 0]
    assert "mine lost 2 games by naming no legal move." in as_text(evaluation)
    assert list(map(json.loads, file.read_text().splitlines())) == [
        {"agent": "mine", "deal": deal, "step": step, "reply": "é\n"}
        for deal in (9, 4)
        for step in (0, 1)
    ]


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_transcript_keeps_what_was_asked_before_an_error(error, tmp_path):
    class Failing(Quitter):
        def act(self, observations, masks, games):
            if (actions := super().act(observations, masks, games))[0] == FORFEIT:
                raise error
            return actions

    with pytest.raises((ValueError, KeyboardInterrupt)):
        evaluate([Failing()], deals=2, transcript=tmp_path / "said", solver_budget=0)
    lines = map(json.loads, (tmp_path / "said").read_text().splitlines())
    assert [(line["deal"], line["step"]) for line in lines] == [(0, 0), (0, 1), (1, 0), (1, 1)]


def given_up_by_hand(agent, judge, game, deal):
    """Between two turned cards: the best value at first, less that of the last action."""
    env, stretches = TrigonEnv(game, mode=agent.mode), {}
    (observation, info), over = env.reset(options={"deal": deal}), False
    while not over:
        shown = observation[None], info["action_mask"][None]
        (action,), (values,) = agent.act(*shown), judge.values(*shown)
        unseen = (observation_views(observation).cards == NOT_SEEN).tobytes()
        stretches.setdefault(unseen, [np.nanmax(values)]).append(values[action])
        observation, _, over, _, info = env.step(action)
    return max(sum(each[0] - each[-1] for each in stretches.values()), 0)


def test_the_judge_sums_what_each_choice_gave_up():
    from scipy import stats

    game = "klondike_draw3"
    judge, agent = load("expert", game, budget=0), load("greedy", game)
    sums = [given_up_by_hand(agent, judge, game, deal) for deal in range(12)]
    evaluation = evaluate([agent], deals=12, judge="expert", solver_budget=0)
    (row,) = evaluation["agents"]
    interval = stats.t.interval(0.95, 11, np.mean(sums), stats.sem(sums))
    assert row["chance_given_up"] == pytest.approx(np.mean(sums))
    assert row["chance_given_up_interval"] == pytest.approx(interval)
    assert "favours the judge's own style" in as_text(evaluation)
    assert TypeAdapter(Evaluation).validate_python(evaluation) == evaluation


def test_a_game_that_is_left_unfinished_gives_up_all_its_chance():
    game = "klondike_draw3"
    observation, info = TrigonEnv(game, mode="decisions").reset(options={"deal": 3})
    values = load("expert", game, budget=0).values(observation[None], info["action_mask"][None])
    judged = evaluate(f"{USERS}:ChoosesMasked", game, deals=[3], judge="expert", solver_budget=0)
    assert judged["agents"][0]["chance_given_up"] == pytest.approx(np.nanmax(values))
