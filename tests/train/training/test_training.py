"""`trigon train` from start to end."""

import json
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import trigon_train
from tests.env.playing import random_actions
from tests.train.commands import error_of, output_of, result_of
from tests.train.tiny import IMITATION, PLAYOUTS, PPO, policy_of, tiny_config, weights_of
from trigon_agents import evaluate, load
from trigon_agents.policies.policy_file import read_info
from trigon_env import GAMES, Positions
from trigon_env.envs.options import SPLITS
from trigon_env.notation import shared_actions
from trigon_train.training.config_file import read_config
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.validation import validation_wins

pytestmark = pytest.mark.slow

AHEAD = {"kind": "moves_ahead"}
USERS = "tests.agents.users"
QUICK_END = ("--set", "evaluation.deals=1")  # The solver is slow outside Trigon.


@pytest.fixture
def short_games(monkeypatch):
    """An untrained policy draws until it is cut off, which need not take a thousand steps."""
    monkeypatch.setattr("trigon_agents.answers.STEP_LIMIT", 30)


@pytest.mark.usefixtures("short_games")
def test_short_games_are_too_short_to_win_in_full_mode():
    assert evaluate("random", deals=20, workers=1)["agents"][0]["cut_off_games"] >= 15


def test_a_short_run_learns_and_keeps_its_best_policy(smoke_run):
    folder = RunFolder(smoke_run)
    curve = folder.curve()
    trained, random = folder.evaluation()["agents"][:2]
    assert curve[-1].wins > curve[0].wins + 50
    assert trained["wins"] > random["wins"]
    best = max(point.wins for point in curve)
    assert validation_wins(load(smoke_run), GAMES["trigon"], curve[0].deals) == best


def test_the_baselines_of_the_curve_are_those_of_its_deals(smoke_run):
    folder = RunFolder(smoke_run)
    deals, baselines = folder.curve()[0].deals, folder.baselines()
    agents = ["heuristic", "random,mode=decisions"]
    played = evaluate(agents, deals=deals, first=SPLITS["validation"].start, workers=1)
    assert baselines["heuristic"] == played["agents"][0]["win_rate"]
    assert baselines["solver"] == played["solver"]["win_rate"][0]
    by_chance = pytest.approx(played["agents"][1]["win_rate"], abs=0.004)
    assert baselines["random, decisions mode"] == by_chance


def test_a_run_says_what_it_is_first_and_last_and_that_it_ends_below_the_heuristic(train, tmp_path):
    config = tiny_config(tmp_path, PPO | {"winnable_only": True}, mode="onward")
    result = result_of(
        "train", config, "--out", "run", "--workers", 1, "--set", "evaluation.deals=2000"
    )
    about = "\n".join(RunFolder("run").record().settings.description())
    assert all(word in about for word in ("MaskablePPO", "onward", "Teacher: none", "can win"))
    assert about in result.stderr
    assert result.stdout.startswith(about)
    trained, *_, heuristic = RunFolder("run").evaluation()["agents"]
    assert trained["cut_off_games"] == 0
    assert (
        f"ends below the heuristic: {trained['wins']} wins against {heuristic['wins']}"
        in result.stdout
    )


def test_a_run_that_is_level_with_the_heuristic_is_not_called_below_it(train, tmp_path):
    printed = train(tiny_config(tmp_path), "--out", "run", *QUICK_END)
    assert len({agent["wins"] for agent in RunFolder("run").evaluation()["agents"]}) == 1
    assert "below" not in printed


@pytest.mark.parametrize("task", ["Patience/Vegas-v0", "Patience/Mixes-v0"])
def test_a_task_trains_by_its_id(train, tmp_path, task):
    small = ["stages.0.steps=1024", "stages.0.envs=64", "validation.deals=11", "validation.times=1"]
    train(task, "--out", "run", *QUICK_END, *(f"--set={change}" for change in small))
    info = read_info(RunFolder("run").policy_file)
    assert (info.task, info.mode, len(info.mixes)) == (task, "useful", 37 * ("Mixes" in task))
    assert (info.steps, info.aids) == (1024, [])
    game = "trigon" if info.mixes else "klondike_draw3,passes=3,returns=true"
    played = evaluate("run", game, deals=20, solver_budget=0, workers=1)["agents"][0]
    assert played["illegal_games"] == 0


@pytest.mark.parametrize("task", ["Patience/Trigon-v0", "Patience/Vegas-v0", "Patience/Mixes-v0"])
def test_a_tasks_policy_plays_as_the_card_policy_that_was_trained(train, task):
    from trigon_agents.policies.agent import agent_for, build_network
    from trigon_train.training.methods import method_for

    settings = read_config(task, {"stages.0.envs": 40, "stages.0.batch_size": 320})
    network = build_network(settings.rules, settings.network, mixes=settings.mixes)
    ppo = method_for(settings.stages[0], network, settings.mode)
    ppo.start(0)
    ppo.train_round(0.01, 0)
    games, masks = ppo.games.in_play, ppo.games.action_masks()
    assert ppo.games.single_observation_space == gym.make(task).observation_space
    theirs = ppo.model.predict(games.shown(), action_masks=masks, deterministic=True)[0]
    for row, mix in enumerate(games.mix_numbers):
        rules = games.options.mixes[mix]
        agent, shared = agent_for(network, settings.mode, game=rules), shared_actions(rules)
        (own,) = agent.act(games.observations()[[row]], masks[[row]][:, shared])
        assert shared[own] == theirs[row]


def test_the_config_and_the_folder_have_defaults(train, tmp_path):
    small = ["stages.0.steps=64", "stages.0.envs=1", "validation.deals=5", "evaluation.deals=1"]
    assert "Aids: its network looks one move" in train(*(f"--set={change}" for change in small))
    assert RunFolder("runs/trigon").record().config == "trigon"
    assert "runs/trigon already holds a run" in error_of("train")
    assert "steps was 64 and is now 3000000" in error_of("train", "trigon", "--resume")
    assert trigon_train.train(tiny_config(tmp_path), workers=1).path == Path("runs/tiny")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--seed", 1, "--set", "seed=2"], "seed is given twice"),
        (["--set", "mode=full", "--set", "mode = useful"], "mode is given twice"),
        (["Patience/Vegas-v0", "--set", "game=Patience/Klondike-v0"], "has its own game"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(train, tmp_path, arguments, cause):
    assert cause in error_of("train", *arguments)
    assert list(tmp_path.iterdir()) == []


def test_ppo_on_a_list_sees_and_plays_each_game_by_its_own_rules(train):
    from trigon_train import TrigonVecEnv
    from trigon_train.training.methods.ppo import _InOwnActions

    games = [GAMES[name] for name in ("trigon", "klondike_draw3", "thumb_and_pouch")]
    adapter = TrigonVecEnv(12, games, mode="useful", actions="shared", illegal="raise")
    adapter.seed(0)
    envs, generator = _InOwnActions(adapter), np.random.default_rng(0)
    shown = envs.reset()
    for _ in range(30):
        masks = np.stack(envs.env_method("action_masks"))
        for row, mask in zip(shown, masks, strict=True):
            (own,) = Positions.from_observations(row[None, :-1], games[row[-1]], "useful").masks()
            assert np.flatnonzero(mask).tolist() == np.flatnonzero(own).tolist()
        shown = envs.step(random_actions(generator, masks))[0]


def test_the_folder_keeps_what_the_run_was_and_its_result(smoke_run):
    folder = RunFolder(smoke_run)
    record, evaluation = folder.record(), folder.evaluation()
    assert (record.config, record.seed) == ("smoke", 0)
    assert {"python", "torch", "trigon-env"} <= record.versions.keys()
    assert folder.curve()[-1].steps == record.settings.steps
    assert folder.chart_file.read_bytes().startswith(b"\x89PNG")
    again = evaluate(smoke_run, deals=evaluation["deals"], workers=1)
    assert again["agents"][0] | {"name": "trained"} == evaluation["agents"][0]


@pytest.mark.parametrize(
    ("stage", "settings"),
    [
        (PPO, {"game": "klondike,draw=2", "network": {"kind": "moves", "useful_moves_only": True}}),
        (PPO | {"solver_shaping": True, "critic_sees_all": True}, {"mode": "full"}),
        (IMITATION | {"teacher": "random"}, {"mode": "full", "game": "trigon_left"}),
        (IMITATION | {"envs": 1, "steps_per_env": 2, "steps": 80}, {"mode": "full"}),
        (PLAYOUTS, {"game": "thumb_and_pouch", "network": {"kind": "moves"}}),
        (PPO, {"mode": "onward", "network": AHEAD}),
        (PPO, {"mode": "onward", "network": {"kind": "cards"}}),
    ],
    ids=["ppo", "hindsight", "imitation", "rounds with no choice", "playouts", "onward", "cards"],
)
@pytest.mark.usefixtures("short_games")
def test_each_method_gives_the_same_policy_again(train, tmp_path, stage, settings):
    config = tiny_config(tmp_path, stage, **settings)
    assert train(config, "--out", "a").replace("in a.", "in b.") == train(config, "--out", "b")
    first, second = tmp_path / "a", tmp_path / "b"
    assert (policy_of(first), weights_of(first)) == (policy_of(second), weights_of(second))
    # Without --game, a run plays its own.
    printed = json.loads(output_of("eval", "a", "--deals", 1, "--solver-budget", 1, "--json"))
    assert printed["game"] == settings.get("game", "trigon")
    assert printed["agents"][0]["mode"] == settings.get("mode", "decisions")


@pytest.mark.parametrize(
    ("game", "mode"),
    [("klondike_draw3,returns=true", "useful"), ("chinaman,visibility=known", "decisions")],
)
@pytest.mark.usefixtures("short_games")
def test_each_method_trains_under_the_other_rules_and_modes(train, tmp_path, game, mode):
    stages = IMITATION, PLAYOUTS | {"caution": 0.1}, PPO | {"critic_sees_all": True}
    train(tiny_config(tmp_path, *stages, game=game, mode=mode), "--out", "run", *QUICK_END)
    trained = RunFolder("run").evaluation()["agents"][0]
    assert (trained["mode"], trained["illegal_games"]) == (mode, 0)


@pytest.mark.parametrize("mode", ["useful", "decisions", "full", "onward"])
@pytest.mark.usefixtures("short_games")
def test_a_useful_teacher_is_shown_only_its_own_moves(train, tmp_path, mode):
    stage = IMITATION | {"teacher": "tests.train.teachers:Useful", "steps_per_env": 16}
    config = tiny_config(tmp_path, stage, game="klondike", mode=mode)
    assert "trained" in train(config, "--out", "run", *QUICK_END)


def test_a_teacher_that_keeps_state_meets_each_game_in_order(train, tmp_path):
    from tests.train.teachers import Remembering

    stage = IMITATION | {"teacher": "tests.train.teachers:Remembering", "steps": 128}
    train(tiny_config(tmp_path, stage, game="klondike"), "--out", "run", *QUICK_END)
    assert max(map(len, Remembering.stock_sizes.values())) == 4
    assert all(sizes == sorted(sizes)[::-1] for sizes in Remembering.stock_sizes.values())


@pytest.mark.ci_only
@pytest.mark.parametrize("stage", [IMITATION, PLAYOUTS], ids=["imitation", "playouts"])
def test_the_other_methods_learn_too(train, tmp_path, stage):
    longer = {"steps": 30_000, "envs": 512, "batch_size": 128, "learning_rate": 0.01}
    config = tiny_config(tmp_path, stage | longer | {"winnable_only": True}, network={"width": 32})
    train(config, "--out", "run")
    (learned,), (unskilled,) = (
        evaluate(agent, deals=20_000, workers=1)["agents"] for agent in ("run", f"{USERS}:First")
    )
    assert learned["wins"] > unskilled["wins"] + 100


@pytest.mark.parametrize("sees_all", [False, True])
@pytest.mark.usefixtures("short_games")
def test_ppo_copes_with_games_that_are_cut_off(train, tmp_path, monkeypatch, sees_all):
    from trigon_train.training.methods import ppo

    monkeypatch.setattr(ppo, "TrigonVecEnv", partial(ppo.TrigonVecEnv, max_episode_steps=3))
    config = tiny_config(tmp_path, PPO | {"critic_sees_all": sees_all, "steps": 128}, mode="full")
    assert "trained" in train(config, "--out", "run")


def test_any_seed_works_and_each_gives_its_own_policy(train, tmp_path):
    config, last = tiny_config(tmp_path), 2**64 - 1
    train(config, "--out", "last", "--seed", last)
    train(config, "--out", "before", "--seed", last - 1)
    assert RunFolder("last").record().seed == last
    assert weights_of(tmp_path / "last") != weights_of(tmp_path / "before")
    assert "seed must be" in error_of("train", config, "--out", "x", "--seed", last, "--seeds", 2)


@pytest.mark.parametrize("mode", ["decisions", "full"])
@pytest.mark.parametrize(
    ("teacher", "fault"),
    [
        ("ChoosesMasked", "played a masked action"),
        ("Fractional", "returned float64 values"),
        ("Silent", "returned the shape ()"),
    ],
)
@pytest.mark.usefixtures("short_games")
def test_a_faulty_teacher_is_named_with_the_deal(train, tmp_path, teacher, fault, mode):
    stage = IMITATION | {"teacher": f"{USERS}:{teacher}", "steps_per_env": 400, "steps": 1}
    error = error_of("train", tiny_config(tmp_path, stage, mode=mode), "--out", "run")
    assert f"{teacher} {fault}" in error
    assert ", on deal " in error


def test_a_teacher_that_writes_on_its_input_teaches_the_same(train, tmp_path):
    for name in ("First", "Scribbler"):
        train(tiny_config(tmp_path, IMITATION | {"teacher": f"{USERS}:{name}"}), "--out", name)
    assert weights_of(tmp_path / "First") == weights_of(tmp_path / "Scribbler")


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        (IMITATION | {"teacher": "nobody"}, "unknown agent 'nobody'"),
        (IMITATION | {"teacher": "random"}, "cannot teach decisions mode"),
        (IMITATION | {"teacher": "random,mode=onward"}, "plays in onward mode, so it cannot"),
        (PPO | {"epochs": 0}, "stages[2].epochs"),
    ],
)
def test_a_mistake_in_a_later_stage_stops_the_run_at_once(train, tmp_path, stage, cause):
    assert cause in error_of("train", tiny_config(tmp_path, PPO, stage), "--out", "run")
    assert not (tmp_path / "run").exists()


def test_a_run_that_diverges_says_so_and_keeps_its_policy(train, tmp_path, monkeypatch):
    from trigon_train.training.methods.supervised import Imitation

    monkeypatch.setattr(Imitation, "loss", lambda self, chances, labels: chances * float("nan"))
    assert "has diverged" in error_of("train", tiny_config(tmp_path, IMITATION), "--out", "run")
    assert evaluate("run", deals=50, workers=1)["agents"][0]["illegal_games"] == 0
