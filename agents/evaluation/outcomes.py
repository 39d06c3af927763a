"""One agent playing a set of deals to the end."""

from typing import NamedTuple

import numpy as np

from trigon_agents.answers import ask, new_games
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.progress import advance
from trigon_agents.protocol import Agent
from trigon_env.engine.state import Array
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import Rules


class Outcomes(NamedTuple):
    """One value a deal in each array."""

    won: Array
    banked: Array
    moves: Array  # Plain moves: draws, and those that the environment made, included.
    steps: Array
    illegal: Array  # The agent played a masked action at least once.
    cut_off: Array


def play_deals(
    agent: Agent,
    name: str,
    rules: Rules,
    deals: Deals,
    only: Array | None = None,
    games: Array | None = None,
) -> Outcomes:
    """Deals that the mask `only` leaves out are not played, and have zeros."""
    kinds = (bool, np.int16, np.int32, np.int16, bool, bool)
    outcomes = Outcomes(*(np.zeros(deals.count, kind) for kind in kinds))
    if games is None:
        games = new_games(agent, deals.count)
    rows = np.arange(deals.count) if only is None else np.flatnonzero(only)
    if len(rows) == 0:
        return outcomes
    envs = TrigonVectorEnv(len(rows), rules, mode=agent.mode)
    observations, info = envs.reset(options=deals.reset_options(rows))
    masks, step = info["action_mask"], 0

    def deal_of(row: int) -> str:
        return deals.label(int(rows[row]))

    while len(rows):
        actions = ask(agent, name, observations, masks, deal_of, games=games[rows])
        observations, _, terminated, truncated, info = envs.step(actions)
        masks, step = info["action_mask"], step + 1
        outcomes.illegal[rows[info["illegal"]]] = True
        if (ended := terminated | truncated).any():
            done = rows[ended]
            outcomes.won[done] = info["is_success"][ended]
            outcomes.banked[done] = info["foundation"][ended]
            outcomes.moves[done] = envs.in_play.moves_made[ended]
            outcomes.steps[done] = step
            outcomes.cut_off[done] = ~terminated[ended]
            going = ~ended
            rows, observations, masks = rows[going], observations[going], masks[going]
            envs.in_play.keep(going)
            advance(len(done))
    return outcomes
