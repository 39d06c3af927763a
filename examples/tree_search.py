"""A tree search that never sees a hidden card, against `heuristic` on Klondike draw 3.

Until a card turns up, the game has no chance in it, so the tree follows such moves. Each move is
valued by playing it out on guesses at the unseen cards. All the games are searched at once.
"""

import numpy as np

import trigon_agents
from trigon_env import Positions, observation_views

GAME = "klondike_draw3"
DEPTH = 2
GUESSES = 32
DEALS = 200


def unseen_cards(batch):
    return (observation_views(batch.observations()).cards == 0).sum(axis=(1, 2))


def action_values(batch, depth):
    """The chance of winning after each action of each position; -1 where it is masked."""
    chances = 0
    for guess in range(GUESSES):
        # Children inherit their parent's guess, so the luck of the cards cancels among them.
        batch.reshuffle(guess)
        children, rows, actions = batch.expand()
        chances += trigon_agents.playouts(children, "heuristic") / GUESSES
    if depth > 1:
        # Searching on past a turned card would trust one guess at it.
        quiet = (unseen_cards(children) == unseen_cards(batch)[rows]) & ~children.over()
        deeper = action_values(children[quiet], depth - 1).max(axis=1)
        # The best of several noisy values is too hopeful, so it counts only in part.
        chances[quiet] += (deeper - chances[quiet]) / 4
    values = np.full(batch.masks().shape, -1.0)
    values[rows, actions] = chances
    return values


class TreeSearch:
    mode = "useful"

    def __init__(self):
        self.heuristic = trigon_agents.load("heuristic", GAME)

    def act(self, observations, masks):
        values = action_values(Positions.from_observations(observations, GAME, self.mode), DEPTH)
        values[np.arange(len(values)), self.heuristic.act(observations, masks)] += 1e-6  # For ties.
        return values.argmax(axis=1)


if __name__ == "__main__":
    agents = {"tree search": TreeSearch(), "heuristic": "heuristic"}
    result = trigon_agents.evaluate(agents, GAME, deals=DEALS, solver_budget=0, workers=1)
    for agent in result["agents"]:
        print(f"{agent['name']} won {agent['wins']} of {DEALS} games")
