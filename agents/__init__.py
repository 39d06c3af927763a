"""Agents for trigon-env, and paired comparisons between them."""

from trigon_agents.evaluation.comparison import evaluate
from trigon_agents.loading import load
from trigon_agents.playing_out import playouts
from trigon_agents.policies.sb3 import from_sb3
from trigon_agents.policies.text import from_text
from trigon_agents.policies.users_policy import from_policy
from trigon_agents.protocol import Agent
from trigon_agents.puzzles import puzzles
from trigon_agents.scores.results import published
from trigon_agents.scores.scoring import score

__all__ = [
    "Agent",
    "evaluate",
    "from_policy",
    "from_sb3",
    "from_text",
    "load",
    "playouts",
    "published",
    "puzzles",
    "score",
]
