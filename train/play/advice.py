"""The expert's advice to a player at a real table."""

from typing import NamedTuple

import numpy as np

from trigon_agents.expert.agent import ExpertAgent
from trigon_agents.protocol import unseen_cards
from trigon_env.envs.positions import Positions
from trigon_env.notation import action_name


class Advice(NamedTuple):
    chances: dict[str, float]  # Of each legal move, best first. A finished game has none.
    line: list[str]  # From the best move to the next card to turn.


def advice_on(position: Positions, seed: int) -> Advice:
    """For a batch of one, in full mode."""
    if position.over()[0]:
        return Advice({}, [])
    expert, masks = ExpertAgent(position.rules, seed), position.masks()
    values = expert.values(position.observations(), masks)[0]
    actions = sorted(np.flatnonzero(masks[0]), key=lambda action: -values[action])
    chances = {action_name(position.rules, action): float(values[action]) for action in actions}
    line, after = [next(iter(chances))], position[:]
    after.step(actions[:1])
    if _count_unseen(after) == _count_unseen(position):
        line += expert.line(after.observations()[0])
    return Advice(chances, line)


def percent(chance: float) -> str:
    """An estimate from a sample of games is never sure."""
    if 0.01 <= chance <= 0.99:
        return f"about {chance:.0%}"
    return "under 1%" if chance < 0.5 else "over 99%"


def _count_unseen(position: Positions) -> int:
    return len(unseen_cards(position.in_play.true_positions))
