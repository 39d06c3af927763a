"""Whether an agent goes on to win from each position of a batch."""

import os
from typing import Any

from trigon_agents.answers import new_games
from trigon_agents.baselines.simple import GreedyAgent, HeuristicAgent
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.outcomes import play_deals
from trigon_agents.loading import load
from trigon_agents.policies.users_policy import UsersPolicy
from trigon_agents.protocol import Agent, FromPositions
from trigon_env.checks import brief, seed_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.envs.options import MODES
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
    rules, seed = batch_of(batch).rules, seed_number(seed)
    if isinstance(agent, str | os.PathLike):
        name, agent = str(agent), load(agent, rules, seed, **keywords)
    elif getattr(agent, "mode", None) not in MODES or not hasattr(agent, "act"):
        raise TypeError(f"an agent is a name, or has a mode and a method act, not {brief(agent)}")
    elif keywords:
        raise TypeError(f"{', '.join(keywords)} can be given only with an agent's name")
    else:
        name = type(agent).__name__
    if isinstance(agent, UsersPolicy):
        agent = Entrant(name, agent=agent).load(rules, seed)
    if type(agent) is GreedyAgent or type(agent) is HeuristicAgent:
        return agent.wins_from(batch)
    batch, games = in_mode(batch, agent.mode), new_games(agent, len(batch), seed)
    starts, going = FromPositions(batch), ~batch.over()
    played = play_deals(agent, name, rules, starts, going, games, only_legal=True)
    won: Array = played.won | (batch.foundation() == CARDS)
    return won
