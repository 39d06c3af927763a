"""The soak plays every game, and notices a faulty environment."""

import numpy as np
import pytest
from click.testing import CliRunner

from trigon_env import GAMES, TrigonVectorEnv
from trigon_train.cli.study import soak_command as command
from trigon_train.studies.soak import SOAKED, BrokenInvariantError, soak


@pytest.mark.ci_only
def test_every_game_and_mode_gets_its_share_and_plays_games_to_the_end():
    tallies = soak(40_000)
    assert {(tally.game, tally.mode) for tally in tallies} == {
        (game, mode) for game in SOAKED for mode in ("full", "onward", "decisions", "useful")
    }
    assert set(GAMES) < set(SOAKED)
    assert all(1000 <= tally.steps <= 1002 for tally in tallies)
    assert sum(tally.won for tally in tallies) > 0
    assert sum(tally.stuck for tally in tallies) > 0


def test_a_seed_gives_the_same_run():
    assert soak(700, seed=1) == soak(700, seed=1) != soak(700, seed=2)


def spoil(monkeypatch, part, value):
    """Make the environment report a wrong value for its first game."""
    step = TrigonVectorEnv.step

    def faulty_step(env, actions):
        outcome = step(env, actions)
        parts = dict(zip(["observation", "reward", "terminated"], outcome, strict=False))
        (parts | outcome[4])[part][0] = value
        return outcome

    monkeypatch.setattr(TrigonVectorEnv, "step", faulty_step)


@pytest.mark.parametrize(
    ("part", "value", "invariant"),
    [
        ("observation", 255, "the observation is in its space"),
        ("observation", 0, "the 52 cards make a position"),
        ("action_mask", 0, "the mask is not empty"),
        ("action_mask", 1, "the mask follows"),
        ("terminated", True, "follows from the observation"),
        ("reward", np.nan, "the rewards add up"),
        ("foundation", 9, "the info counts"),
        ("is_success", True, "a success is an ending"),
        ("illegal", True, "an action in the mask is legal"),
    ],
)
def test_a_fault_is_named_with_its_deal(monkeypatch, part, value, invariant):
    spoil(monkeypatch, part, value)
    with pytest.raises(
        BrokenInvariantError, match=rf"in trigon, full mode, deal \d+, .*{invariant}"
    ):
        soak(100)


def test_the_command_reports_success_and_failure(monkeypatch):
    result = CliRunner().invoke(command, ["--steps", "160"])
    assert (result.exit_code, result.stdout.count("decisions")) == (0, 10)
    assert "Every invariant held for 160 steps." in result.stdout
    spoil(monkeypatch, "reward", 1)
    result = CliRunner().invoke(command, ["--steps", "140"])
    assert result.exit_code == 1
    assert "the rewards add up" in result.stderr
