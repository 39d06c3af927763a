"""The one loop in which an agent plays games to their end."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trigon_agents.answers import FORFEIT, StepLimit, ask, fault_of, new_games
from trigon_agents.evaluation.progress import advance
from trigon_agents.policies.wrapped_policy import Replay, WrappedPolicy
from trigon_agents.protocol import Agent, Starts
from trigon_agents.results.record import Outcomes
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import Array
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.rules import Rules


class Step(NamedTuple):
    """One step of the games that are under way."""

    rows: Array  # Their places among the deals.
    observations: Array
    masks: Array
    actions: Array  # A forfeit stands here as a masked action.
    unfinished: Array  # Cut off, or forfeited.


# Gets the places and the step numbers of the games, and what the agent was asked and said.
Listener = Callable[[Array, Array, list[dict[str, Any]]], None]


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
    listen: Listener | None = None,
) -> Outcomes:
    """Deals that the mask `only` leaves out are not played, and have zeros."""
    outcomes = Outcomes.blank(deals.count)
    games = new_games(agent, deals.count) if games is None else games
    waiting = np.arange(deals.count) if only is None else np.flatnonzero(only)
    if len(waiting) == 0:
        return outcomes
    if isinstance(agent, WrappedPolicy):
        agent = _replay_of(agent, name, deals, waiting, games[waiting])
    envs = TrigonVectorEnv(
        len(waiting), rules, mode=agent.mode, max_episode_steps=None, max_masked_steps=-1
    )
    envs.reset(options=deals.reset_options(waiting))
    in_play, dealt = envs.in_play, envs.in_play.take(np.arange(len(waiting)))
    begun = min(getattr(agent, "most_in_play", None) or len(waiting), len(waiting))
    rows, limit = waiting[:begun].copy(), StepLimit(deals.count, agent.mode)
    in_play.keep(np.arange(begun))
    observations, masks = in_play.observations(), in_play.masks()

    def deal_of(row: int) -> str:
        return deals.label(int(rows[row]))

    while len(rows):
        shown = observations.copy() if watch else observations  # An agent may write on it.
        try:
            actions = ask(
                agent, name, shown, masks, deal_of, games=games[rows], only_legal=only_legal
            )
        finally:
            if listen:
                listen(rows, outcomes.steps[rows], agent.take_exchanges())  # type: ignore[union-attr]
        if (forfeited := actions == FORFEIT).any():
            actions = np.where(forfeited, masks.argmin(axis=1), actions)
        after, _, terminated, _, info = envs.step(actions)
        outcomes.steps[rows] = steps = outcomes.steps[rows] + 1
        outcomes.illegal[rows[info["illegal"]]] = True
        cut_off = limit.reached(rows, steps, actions, info["illegal"])
        if isinstance(agent, Replay):
            cut_off |= agent.stops
        cut_off &= ~(terminated | forfeited)
        if watch:
            watch(Step(rows, observations, masks, actions, cut_off | forfeited))
        observations, masks = after, info["action_mask"]
        if not len(ended := np.flatnonzero(terminated | cut_off | forfeited)):
            continue
        done = rows[ended]
        outcomes.banked[done] = info["foundation"][ended]
        outcomes.moves[done] = in_play.moves_made[ended]
        outcomes.cut_off[done], outcomes.forfeited[done] = cut_off[ended], forfeited[ended]
        advance(len(done))
        # Games that have been waiting take the places of the first that ended.
        new = np.arange(begun, min(begun + len(ended), len(waiting)))
        if len(new):
            in_play.put(ended[: len(new)], dealt.take(new))
            rows[ended[: len(new)]], begun = waiting[new], begun + len(new)
            observations, masks = in_play.observations(), in_play.masks()
        going = np.delete(np.arange(len(rows)), ended[len(new) :])
        rows, observations, masks = rows[going], observations[going], masks[going]
        in_play.keep(going)
    outcomes.won[:] = (outcomes.banked == CARDS) & ~outcomes.forfeited
    return outcomes


def _replay_of(agent: WrappedPolicy, name: str, deals: Starts, rows: Array, games: Array) -> Replay:
    try:
        return agent.played(deals, rows, games)
    except Exception as error:
        raise ValueError(f"the agent {name} {fault_of(error)}") from error
