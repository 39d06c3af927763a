"""The one loop in which an agent plays games to their end."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trigon_agents.answers import FORFEIT, StepLimit, ask, fault_of, new_games
from trigon_agents.evaluation.progress import advance
from trigon_agents.policies.users_policy import WrappedPolicy
from trigon_agents.protocol import Agent, Starts
from trigon_env.engine.state import NO_MOVE, Array
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import Rules


class Outcomes(NamedTuple):
    """One value a deal in each array."""

    won: Array
    banked: Array
    moves: Array  # Plain moves: draws, and those that the environment made, included.
    steps: Array
    illegal: Array  # The agent played a masked action at least once, or forfeited.
    cut_off: Array


class Step(NamedTuple):
    """One step of the games that were still going."""

    number: int
    rows: Array  # Their places among the deals.
    observations: Array
    masks: Array
    actions: Array  # A forfeit stands here as a masked action.
    forfeited: Array
    cut_off: Array
    exchanges: list[dict[str, Any]]  # What the agent was asked and what it said, if it tells.


def play_deals(
    agent: Agent,
    name: str,
    rules: Rules,
    deals: Starts,
    only: Array | None = None,
    games: Array | None = None,
    *,
    only_legal: bool = False,
    watch: Callable[[Step], None] | None = None,
) -> Outcomes:
    """Deals that the mask `only` leaves out are not played, and have zeros."""
    kinds = (bool, np.int16, np.int32, np.int16, bool, bool)
    outcomes = Outcomes(*(np.zeros(deals.count, kind) for kind in kinds))
    if games is None:
        games = new_games(agent, deals.count)
    rows = np.arange(deals.count) if only is None else np.flatnonzero(only)
    if len(rows) == 0:
        return outcomes
    envs = TrigonVectorEnv(len(rows), rules, mode=agent.mode, max_episode_steps=None)
    observations, info = envs.reset(options=deals.reset_options(rows))
    masks, step, limit = info["action_mask"], 0, StepLimit(deals.count, agent.mode)
    take_exchanges: Callable[[], list[dict[str, Any]]] = getattr(agent, "take_exchanges", list)
    script = _script_of(agent, name, deals, rows)

    def deal_of(row: int) -> str:
        return deals.label(int(rows[row]))

    while len(rows):
        if isinstance(agent, WrappedPolicy):
            actions = agent.own_actions(script[rows, step], masks)
            cut_off = script[rows, step + 1] == NO_MOVE  # Its own environment stopped here.
        else:
            shown = observations.copy() if watch else observations  # An agent may write on it.
            actions = ask(
                agent, name, shown, masks, deal_of, games=games[rows], only_legal=only_legal
            )
            cut_off = np.zeros(len(rows), bool)
        exchanges = take_exchanges()
        if (forfeited := actions == FORFEIT).any():
            actions = np.where(forfeited, masks.argmin(axis=1), actions)
        after, _, terminated, _, info = envs.step(actions)
        cut_off |= limit.reached(rows, actions, info["illegal"])
        cut_off &= ~(terminated | forfeited)
        if watch:
            watch(Step(step, rows, observations, masks, actions, forfeited, cut_off, exchanges))
        observations, masks, step = after, info["action_mask"], step + 1
        outcomes.illegal[rows[info["illegal"]]] = True
        if (ended := terminated | cut_off | forfeited).any():
            done = rows[ended]
            outcomes.won[done] = info["is_success"][ended]
            outcomes.banked[done] = info["foundation"][ended]
            outcomes.moves[done] = envs.in_play.moves_made[ended]
            outcomes.steps[done] = step
            outcomes.cut_off[done] = cut_off[ended]
            going = ~ended
            rows, observations, masks = rows[going], observations[going], masks[going]
            envs.in_play.keep(going)
            advance(len(done))
    return outcomes


def _script_of(agent: Agent, name: str, deals: Starts, rows: Array) -> Array:
    """Empty for an agent that is asked step by step."""
    try:
        return agent.script(deals, rows) if isinstance(agent, WrappedPolicy) else np.empty(0)
    except Exception as error:
        raise ValueError(f"the agent {name} {fault_of(error)}") from error
