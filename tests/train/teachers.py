"""Teachers that check what they are asked."""

from collections import defaultdict
from typing import ClassVar

from trigon_env import Positions, observation_views


class Useful:
    mode = "useful"

    def __init__(self, game):
        self._game = game

    def act(self, observations, masks):
        own = Positions.from_observations(observations, self._game, "useful").masks()
        assert ((masks != 0) == (own != 0)).all()
        return masks.argmax(axis=1)


class Remembering:
    mode = "decisions"
    stock_sizes: ClassVar = defaultdict(list)

    def act(self, observations, masks, games):
        assert len(set(games)) == len(games)
        for game, size in zip(games, observation_views(observations).stock_size, strict=True):
            self.stock_sizes[game].append(size)
        return masks.argmax(axis=1)
