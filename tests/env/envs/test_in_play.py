"""The internal interface to an environment's games."""

import numpy as np
import pytest

from tests.env.playing import MODES, play_together, same
from trigon_env import TrigonVectorEnv


@pytest.mark.parametrize("mode", MODES)
def test_games_restored_from_their_arrays_go_on_alike(mode):
    first, second = (TrigonVectorEnv(8, "chinaman", mode=mode, max_episode_steps=25) for _ in "12")
    second.reset(seed=1)
    list(play_together([first], first.reset(seed=0)[1]["action_mask"], 40))
    second.in_play.restore(first.in_play.to_arrays())
    for ours, theirs in play_together([first, second], first.action_masks(), 60):
        assert same(ours, theirs)
    assert same(first.in_play.to_arrays(), second.in_play.to_arrays())


def test_the_games_that_are_kept_go_on():
    whole, part = TrigonVectorEnv(4), TrigonVectorEnv(4)
    whole.reset(seed=0), part.reset(seed=0)
    part.in_play.keep(np.array([1, 3]))
    assert same(part.step([0, 0])[0], whole.step([0, 0, 0, 0])[0][[1, 3]])
    assert same(part.in_play.deals, whole.in_play.deals[[1, 3]])
