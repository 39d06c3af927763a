"""The chance of winning that an agent gives up, by a judge's values."""

import time
from typing import Any

import numpy as np

from trigon_agents.evaluation.loop import Step
from trigon_env.engine.state import NOT_SEEN, Array
from trigon_env.observations.compact import observation_views


class Judging:
    """Sums what each action gives up, by the judge's values.

    After a card has turned, that is the best value less the chosen one. Until the next card turns
    nothing is left to luck, so each action is measured from the value of the one before. A move
    that the judge undervalued is thus paid back once its point shows. Measured from the best value
    every time, the judge's own errors would pile up, most of all for agents whose games last.
    """

    def __init__(self, judge: Any, games: int) -> None:
        self._judge, self._sums = judge, np.zeros(games)
        self._last_value, self._last_unseen = np.zeros(games), np.full(games, -1)
        self.seconds = 0.0

    def note(self, step: Step) -> None:
        started, unfinished = time.process_time(), step.unfinished
        judged = unfinished | (step.masks[np.arange(len(step.rows)), step.actions] != 0)
        if not judged.any():
            return
        rows, observations = step.rows[judged], step.observations[judged]
        values = self._judge.values(observations, step.masks[judged])
        unseen = (observation_views(observations).cards == NOT_SEEN).sum(axis=(1, 2))
        has_turned = unseen != self._last_unseen[rows]
        before = np.where(has_turned, np.nanmax(values, axis=1), self._last_value[rows])
        after = np.where(unfinished[judged], 0, values[np.arange(len(rows)), step.actions[judged]])
        self._sums[rows] += before - after
        self._last_value[rows], self._last_unseen[rows] = after, unseen
        self.seconds += time.process_time() - started

    def given_up(self) -> Array:
        return self._sums.clip(min=0)
