"""The method `value`."""

import numpy as np
import pytest

from tests.train.commands import error_of, output_of
from tests.train.tiny import policy_of, tiny_config, weights_of
from trigon_agents import evaluate, load
from trigon_agents.expert.agent import NETWORKS, weights_for
from trigon_agents.policies.policy_file import read_info
from trigon_env.jit.lanes import FIXED_STEP
from trigon_env.rules import blank_positions, get_rules
from trigon_train.training.run_folder import RunFolder

pytestmark = pytest.mark.slow

VALUE = {"method": "value", "part_size": 32, "batch_size": 64}
NETWORK = {"kind": "value", "width": 32}


def value_config(folder, stage=VALUE, **settings):
    return tiny_config(folder, stage, **{"network": NETWORK, "mode": "useful"} | settings)


@pytest.mark.ci_only
@pytest.mark.parametrize(
    "game", ["chinaman", "trigon_left", "klondike_draw3,returns=true,visibility=known"]
)
def test_the_policy_does_not_depend_on_the_cores(train, tmp_path, monkeypatch, game):
    config = value_config(tmp_path, game=game)
    for cores in (1, 3):
        monkeypatch.setattr(
            "trigon_train.training.methods.value.cpu_count", lambda cores=cores: cores
        )
        train(config, "--out", cores, "--workers", 1)
    first, second = tmp_path / "1", tmp_path / "3"
    assert (policy_of(first), weights_of(first)) == (policy_of(second), weights_of(second))
    trained = RunFolder(first).evaluation()["agents"][0]
    assert (trained["mode"], trained["illegal_games"], trained["cut_off_games"]) == ("useful", 0, 0)


def test_a_resumed_run_ends_with_the_same_weights(train, tmp_path, monkeypatch):
    from trigon_train.training.methods.value import ValueLearning

    stage = VALUE | {"subtract_luck": True, "muon_share": 0.4}
    config = value_config(tmp_path, stage, game=["chinaman", "klondike,returns=true"], times=2)
    train(config, "--out", "unbroken")
    rounds, train_round = iter(range(99)), ValueLearning.train_round

    def stop_in_the_last_round(*arguments):
        if next(rounds) == 3:
            raise ValueError("stopped")
        return train_round(*arguments)

    monkeypatch.setattr(ValueLearning, "train_round", stop_in_the_last_round)
    assert "stopped" in error_of("train", config, "--out", "broken")
    train("--out", "broken", "--resume")
    assert next(rounds) == 6
    assert weights_of(tmp_path / "broken") == weights_of(tmp_path / "unbroken")


def test_a_checkpoint_that_has_no_weights_for_luck_is_resumed(tmp_path):
    from trigon_agents.policies.policy_file import NetworkSettings
    from trigon_agents.policies.value_network import ValueNetwork
    from trigon_train.training.checkpoint import Checkpoint, Progress, latest_checkpoint
    from trigon_train.training.methods.value import ValueLearning
    from trigon_train.training.settings import ValueStage

    stage = ValueStage(**VALUE, steps=256, envs=8)
    network = ValueNetwork(get_rules("klondike"), NetworkSettings(**NETWORK))
    first, second = ValueLearning(stage, network), ValueLearning(stage, network)
    first.start(0)
    first.train_round(1e-3, 0)
    newer = ("luck", "remainders", f"optimiser-{len(list(network.parameters()))}/")
    old = {name: each for name, each in first.state().items() if not name.startswith(newer)}
    progress = Progress(config="", seed=0, curve=[{"steps": 0, "wins": 0, "deals": 1}])
    Checkpoint(progress, network.state_dict(), {}, old).save(folder := RunFolder(tmp_path))
    second.restore(latest_checkpoint(folder).method)
    assert all(second.state()[name].equal(each) for name, each in old.items())
    assert 0 < second.train_round(1e-3, 1)["train/loss"] < 1


@pytest.mark.ci_only
def test_it_beats_the_heuristic_in_seconds_and_takes_a_budget(tmp_path):
    from trigon_train import train

    settings = {"stages.0.steps": 130_000, "stages.0.envs": 128, "evaluation.deals": 1}
    settings |= {"stages.0.batch_size": 256, "validation.deals": 1, "validation.times": 1}
    train("klondike_draw3", out=tmp_path / "run", settings=settings, workers=1)
    printed = output_of("eval", tmp_path / "run", "--deals", 200, "--solver-budget", 0)
    assert "is significantly better than heuristic" in printed
    with pytest.raises(ValueError, match="budget must be from 0"):
        load(tmp_path / "run", "klondike_draw3", budget=-1)


def test_a_target_mixes_later_values_and_stops_at_the_end_of_a_game():
    from trigon_train.training.methods.self_play import GOES_ON, LOST, WON, Steps, lambda_returns

    values = np.array([[0.1, 0.1], [0.2, 0.2], [0.4, 0.4], [0.8, 0.8]])
    endings = np.array([[GOES_ON, GOES_ON], [GOES_ON, WON], [GOES_ON, LOST]])
    explored, lucks = np.zeros(values.shape, bool), np.zeros(values.shape)
    steps = Steps(None, values.T, explored.T, endings.T, None, lucks.T)
    assert lambda_returns(steps, 0.5) == pytest.approx(np.array([[0.4, 0.6, 0.8], [0.6, 1, 0]]))
    lucks[2] = 0.2
    assert lambda_returns(steps, 0.5)[0] == pytest.approx([0.35, 0.5, 0.8])
    explored[1] = True
    assert lambda_returns(steps, 0.5)[:, 0] == pytest.approx([0.2, 0.2])


def test_habits_make_random_moves_and_cut_settled_games_short():
    from trigon_agents.expert.luck import PLACES
    from trigon_agents.expert.value import value_of
    from trigon_train.training.methods import self_play

    def played(*habits):
        rules = get_rules("klondike")
        games, steps = blank_positions(rules, 16), self_play.blank_steps(16, 200)
        self_play.deal_all(games, 0)
        value = value_of(weights_for(rules))
        no_luck = np.zeros((PLACES, value.table.shape[1]), np.float32)
        self_play.play_steps(games, value, no_luck, self_play.Habits(*habits), 0, steps)
        return steps.explored.mean(), steps.endings[steps.endings != self_play.GOES_ON]

    explored, whole = played(0.0, 1.0)
    assert (explored, set(whole)) == (0, {0, 1})
    explored, endings = played(0.1, 0.25)
    assert 0.06 < explored < 0.11
    assert len(endings) > len(whole)
    assert 0 < np.minimum(endings, 1 - endings).max() < 0.015


def test_a_policy_trained_on_a_list_of_games_plays_any_mix(train, tmp_path):
    games = ["chinaman", "klondike,draw=3", "chinaman"]
    train(value_config(tmp_path, game=games), "--out", "run", "--workers", 1)
    run = tmp_path / "run"
    assert read_info(run / "policy.safetensors").mixes == ["chinaman", "klondike_draw3"]
    assert RunFolder(run).evaluation()["game"] == "chinaman"
    result = evaluate([run], "thumb_and_pouch,draw=2", deals=3, solver_budget=0, workers=1)
    assert (result["agents"][0]["illegal_games"], result["agents"][0]["cut_off_games"]) == (0, 0)
    assert "game was" in error_of("train", "--out", run, "--resume", "--set", "game=chinaman")


def test_a_run_starts_from_a_network_of_the_expert_or_from_another_run(train, tmp_path):
    from safetensors.numpy import load_file

    still = {"stage": VALUE | {"learning_rate": 1e-9}, "network": NETWORK | {"width": 64}}
    train(
        value_config(tmp_path, game="klondike", start_from="expert:klondike", **still), "--out", "a"
    )
    train(value_config(tmp_path, game=["chinaman"], start_from="a", **still), "--out", "b")
    shipped = load_file(NETWORKS["klondike"])["table"]
    table = load_file(RunFolder(tmp_path / "b").policy_file)["table"]
    np.testing.assert_allclose(table[: len(shipped)], shipped, atol=FIXED_STEP / 2 + 1e-6)
    assert abs(table[len(shipped) :]).max() < 1e-6


def test_a_run_outlives_the_network_that_it_started_from(train, tmp_path, monkeypatch):
    """As those from `expert:base` must."""
    from trigon_train.training.methods.value import ValueLearning

    settings = {"network": NETWORK | {"width": 64}, "start_from": "expert:base", "times": 2}
    config = value_config(tmp_path, game="klondike_draw3", **settings)
    rounds, train_round = iter(range(99)), ValueLearning.train_round

    def stop_in_the_last_round(*arguments):
        if next(rounds) == 3:
            raise ValueError("stopped")
        return train_round(*arguments)

    with monkeypatch.context() as patch:
        patch.setitem(NETWORKS, "base", NETWORKS["klondike"])
        patch.setattr(ValueLearning, "train_round", stop_in_the_last_round)
        assert "stopped" in error_of("train", config, "--out", "run")
    train("--out", "run", "--resume")
    assert RunFolder(tmp_path / "run").evaluation()["game"] == "klondike_draw3"
    assert load("run", "klondike_draw3").mode == "useful"
    assert "names expert:base, which is no run" in error_of("train", config, "--out", "new")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network": {"kind": "moves"}}, "the method value and network.kind 'value' need each"),
        ({"stage": {"method": "ppo"}}, "the method value and network.kind 'value' need each"),
        ({"network": NETWORK | {"width": 40}}, "must be a multiple of 32"),
        ({"network": NETWORK | {"samples": True}}, "samples is not for a value network"),
        ({"mode": "full"}, "the method value needs mode 'decisions' or 'useful'"),
        ({"stage": VALUE | {"winnable_only": True}}, "takes no winnable_only"),
        ({"game": ["klondike"] * 33}, "envs must be at least one for each game listed"),
        ({"game": ["klondike", "spider"]}, "spider"),
        ({"game": []}, "game"),
        ({"start_from": "nowhere"}, "no policy file and none of expert:general"),
        ({"start_from": "expert:klondike"}, "needs a value network as wide"),
        (
            {"start_from": "expert:general", "network": NETWORK | {"width": 64}},
            "write game as a list",
        ),
        (
            {"game": ["klondike"], "stage": {"method": "ppo"}, "network": {"kind": "moves"}},
            "a list of games needs the method value",
        ),
    ],
)
def test_a_setting_that_does_not_suit_it_is_named(tmp_path, settings, cause):
    assert cause in error_of("train", value_config(tmp_path, **settings), "--out", tmp_path / "run")
