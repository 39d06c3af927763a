"""Whether an agent goes on to win from each position of a batch."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from trigon_agents.answers import new_games
from trigon_agents.baselines.simple import GreedyAgent, HeuristicAgent
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.protocol import Agent, FromPositions
from trigon_env.checks import brief, seed_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.positions import Positions, batch_of, in_mode


def playouts(
    batch: Positions,
    agent: Agent | str | os.PathLike[str] = "heuristic",
    seed: int = 0,
    **keywords: Any,
) -> Array:
    """One bool a row: whether `agent`, in its own mode, wins from there. The batch is unchanged.

    A name is given to `load`, with `seed` and `keywords`. The agent sees no unseen card.
    """
    games, seed = batch_of(batch).in_play, seed_number(seed)
    if isinstance(agent, str | os.PathLike):
        entrant = Entrant.named(os.fspath(agent), **keywords)
    elif not (hasattr(agent, "mode") and hasattr(agent, "act")):
        raise TypeError(f"an agent is a name, or has a mode and a method act, not {brief(agent)}")
    elif keywords:
        raise TypeError(f"{', '.join(keywords)} can be given only with an agent's name")
    else:
        entrant = Entrant(type(agent).__name__, agent)
    if len(games.options.mixes) == 1:
        return _wins_from(batch, entrant, seed)
    won = np.zeros(len(batch), bool)
    for mix in np.unique(games.mix_numbers):
        rows = np.flatnonzero(games.mix_numbers == mix)
        options = replace(games.options, game=games.options.mixes[mix])
        of_mix = GamesInPlay(options, games.episodes.take(rows))
        of_mix.mix_numbers[:] = 0
        won[rows] = _wins_from(Positions(of_mix), entrant, seed)
    return won


def _wins_from(batch: Positions, entrant: Entrant, seed: int) -> Array:
    rules, agent = batch.rules, entrant.load(batch.rules, seed)
    if type(agent) is GreedyAgent or type(agent) is HeuristicAgent:
        return agent.wins_from(batch)
    batch, games = in_mode(batch, agent.mode), new_games(agent, len(batch), seed)
    starts, going = FromPositions(batch), ~batch.over()
    played = play_deals(agent, entrant.name, rules, starts, going, games, only_legal=True)
    won: Array = played.won | (batch.foundation() == CARDS)
    return won
