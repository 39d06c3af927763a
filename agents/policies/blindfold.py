"""An agent of a game with hidden cards, playing that game's `visibility=known` variant."""

import numpy as np

from trigon_agents.answers import answer_of
from trigon_agents.protocol import Agent, checked_batch
from trigon_env.engine.card_sets import RANKS, UNSEEN
from trigon_env.engine.state import MAX_HEIGHT, NOT_SEEN, Array
from trigon_env.observations.compact import observation_views
from trigon_env.rules import Rules


class Blindfolded:
    """Hides the face-down cards, which the network has never seen. The stock stays known."""

    def __init__(self, agent: Agent, known_rules: Rules) -> None:
        self._agent, self._rules, self.mode = agent, known_rules, agent.mode

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        checked_batch(observations, masks, self._rules)
        hidden = np.array(observations, np.uint8)
        views = observation_views(hidden)
        face_down = np.arange(MAX_HEIGHT) < views.face_down[..., None]
        cards = views.columns[face_down]
        views.cards[np.nonzero(face_down)[0], cards // RANKS, cards % RANKS] = NOT_SEEN
        views.columns[face_down] = UNSEEN
        actions: Array = answer_of(self._agent, hidden, masks, games)
        return actions
