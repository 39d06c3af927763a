"""The method `value`."""

import numpy as np
import pytest

from tests.train.commands import error_of, output_of
from tests.train.tiny import policy_of, tiny_config, weights_of
from trigon_agents import load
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

    config = value_config(tmp_path, game="chinaman", times=2)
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
    targets = lambda_returns(Steps(None, values, endings), 0.5)
    assert targets == pytest.approx(np.array([[0.4, 0.6], [0.6, 1], [0.8, 0]]))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network": {"kind": "moves"}}, "the method value and network.kind 'value' need each"),
        ({"stage": {"method": "ppo"}}, "the method value and network.kind 'value' need each"),
        ({"network": NETWORK | {"width": 40}}, "must be a multiple of 32"),
        ({"network": NETWORK | {"samples": True}}, "samples is not for a value network"),
        ({"mode": "full"}, "the method value needs mode 'decisions' or 'useful'"),
        ({"stage": VALUE | {"winnable_only": True}}, "takes no winnable_only"),
    ],
)
def test_a_setting_that_does_not_suit_it_is_named(tmp_path, settings, cause):
    assert cause in error_of("train", value_config(tmp_path, **settings), "--out", tmp_path / "run")
