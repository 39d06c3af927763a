"""The expert's advice to a player at a real table."""

from typing import NamedTuple

from trigon_agents.expert.agent import ExpertAgent
from trigon_env.envs.positions import Positions


class Advice(NamedTuple):
    chances: dict[str, float]  # Of each legal move, best first. A finished game has none.
    line: list[str]  # From the best move to the next card to turn.


def advice_on(position: Positions, seed: int) -> Advice:
    """For a batch of one, in full mode."""
    moves, line = ExpertAgent(position.rules, seed).advice(position.observations()[0])
    return Advice(dict(moves), line)


def percent(chance: float) -> str:
    """An estimate from a sample of games is never sure."""
    if 0.01 <= chance <= 0.99:
        return f"about {chance:.0%}"
    return "under 1%" if chance < 0.5 else "over 99%"
