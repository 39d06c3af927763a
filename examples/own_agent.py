"""Your own agent, compared with the heuristic on the same deals:

trigon eval examples.own_agent:make_agent heuristic --deals 10000
"""

import numpy as np

from trigon_env import observation_views

FIRST_RUN_MOVE = 53  # After `draw` and the 52 foundation plays; then one action for each card.
FIRST_COLUMN = 3  # In the `cards` view, 3 + c marks a card in column c.


class DeepestColumn:
    """Moves the King that lies on the most face-down cards, and breaks ties by chance."""

    mode = "decisions"

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def act(self, observations, masks):
        views = observation_views(observations)
        columns = views.cards.reshape(-1, 52).astype(int) - FIRST_COLUMN
        covered = np.take_along_axis(views.face_down, columns.clip(0), axis=1)
        scores = self.random.random(masks.shape)
        scores[:, FIRST_RUN_MOVE : FIRST_RUN_MOVE + 52] += np.where(columns >= 0, covered, 0)
        return np.where(masks, scores, -1).argmax(axis=1)


def make_agent(seed=0):
    """Called with those of the keywords `game` and `seed` that it accepts."""
    return DeepestColumn(seed)
