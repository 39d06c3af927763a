"""Agents for trigon-env, and paired comparisons between them."""

from trigon_agents.evaluation.comparison import evaluate
from trigon_agents.evaluation.playouts import playouts
from trigon_agents.evaluation.scoring import score
from trigon_agents.loading import load
from trigon_agents.policies.sb3 import from_sb3
from trigon_agents.policies.text import from_text
from trigon_agents.policies.wrapped_policy import from_policy
from trigon_agents.protocol import Agent
from trigon_agents.puzzles import puzzles
from trigon_agents.results.files import published
from trigon_agents.results.scores import difference

__all__ = [
    "Agent",
    "difference",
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
