"""Gymnasium environments and an exact solver for Trigon solitaire and the Klondike family."""

from trigon_env.envs.positions import Positions
from trigon_env.envs.registration import register_ids
from trigon_env.envs.single import TrigonEnv
from trigon_env.envs.tasks import TASKS
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.envs.wrappers import MaskInObservation
from trigon_env.formats.boards import board_text
from trigon_env.formats.deal_files import read_board, read_deals
from trigon_env.formats.layouts import Layout, deal_layout, layout_of
from trigon_env.formats.pysol import pysol_layout
from trigon_env.formats.records import GameRecord
from trigon_env.observations.compact import ObservationViews, observation_views
from trigon_env.observations.planes import planes
from trigon_env.rules import GAMES, Rules
from trigon_env.solving import Solution, solve
from trigon_env.text.answers import read_move
from trigon_env.text.wrapper import AsText

__all__ = [
    "GAMES",
    "TASKS",
    "AsText",
    "GameRecord",
    "Layout",
    "MaskInObservation",
    "ObservationViews",
    "Positions",
    "Rules",
    "Solution",
    "TrigonEnv",
    "TrigonVectorEnv",
    "board_text",
    "deal_layout",
    "layout_of",
    "observation_views",
    "planes",
    "pysol_layout",
    "read_board",
    "read_deals",
    "read_move",
    "solve",
]

register_ids()
