"""Whether an agent goes on to win from each position of a batch."""

import os
from typing import Any

import numpy as np

from trigon_agents.answers import ask, new_games
from trigon_agents.baselines.advice import GREEDY, HEURISTIC, wins_by_advice
from trigon_agents.baselines.simple import GreedyAgent, HeuristicAgent
from trigon_agents.loading import load
from trigon_agents.protocol import Agent
from trigon_env.checks import brief, seed_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.engine.useful import MAX_MOVES
from trigon_env.envs.options import MODES, STEP_LIMIT
from trigon_env.envs.positions import Positions, checked_batch, in_mode
from trigon_env.jit.compiler import kernel

_STYLES: dict[type, int] = {GreedyAgent: GREEDY, HeuristicAgent: HEURISTIC}
_AT_ONCE = 256  # Playouts between two chances to hear Ctrl-C.


def playouts(
    batch: Positions,
    agent: Agent | str | os.PathLike[str] = "heuristic",
    seed: int = 0,
    **keywords: Any,
) -> Array:
    """One bool a row: whether `agent`, in its own mode, wins from there. The batch is unchanged.

    A name is given to `load`, with `seed` and `keywords`. The agent sees no unseen card.
    """
    rules, seed = checked_batch(batch).rules, seed_number(seed)
    if isinstance(agent, str | os.PathLike):
        name, agent = str(agent), load(agent, rules, seed, **keywords)
    elif getattr(agent, "mode", None) not in MODES or not hasattr(agent, "act"):
        raise TypeError(f"an agent is a name, or has a mode and a method act, not {brief(agent)}")
    elif keywords:
        raise TypeError(f"{', '.join(keywords)} can be given only with an agent's name")
    else:
        name = type(agent).__name__
    if type(agent) in _STYLES:
        return _by_rule_of_thumb(batch[:], _STYLES[type(agent)])
    return _by_asking(in_mode(batch, agent.mode), agent, name, seed)


def _by_asking(batch: Positions, agent: Agent, name: str, seed: int) -> Array:
    won, rows = np.zeros(len(batch), np.bool_), np.arange(len(batch))
    games = new_games(agent, len(batch), seed)

    def place_of(row: int) -> str:
        return f"row {rows[row]}"

    for step in range(STEP_LIMIT + 1):
        if (over := batch.over()).any():
            won[rows[over]] = batch.foundation()[over] == CARDS
            batch, rows = batch[~over], rows[~over]
        if not len(rows) or step == STEP_LIMIT:
            break
        shown = batch.observations("compact"), batch.masks()
        batch.step(ask(agent, name, *shown, place_of, games=games[rows], only_legal=True))
    return won


def _by_rule_of_thumb(batch: Positions, style: int) -> Array:
    episodes, moves = batch.in_play.episodes, np.empty(MAX_MOVES, np.int64)
    won = np.empty(len(batch), np.bool_)
    for first in range(0, len(batch), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        _follow_advice(episodes[some], style, moves, won[some])
    return won


@kernel(entry=True)
def _follow_advice(episodes: Array, style: int, moves: Array, won: Array) -> None:
    for row in range(len(episodes)):
        won[row] = wins_by_advice(episodes[row].position, style, moves)
