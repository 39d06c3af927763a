"""Agents for trigon-env, and paired comparisons between them."""

from trigon_agents.evaluation.comparison import evaluate
from trigon_agents.loading import load
from trigon_agents.playing_out import playouts
from trigon_agents.protocol import Agent
from trigon_agents.sb3 import from_sb3

__all__ = ["Agent", "evaluate", "from_sb3", "load", "playouts"]
