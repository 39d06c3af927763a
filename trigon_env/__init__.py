"""Gymnasium environments and an exact solver for Trigon solitaire and the Klondike family."""

import gymnasium

from trigon_env.envs.options import STEP_LIMIT
from trigon_env.envs.positions import Positions
from trigon_env.envs.single import TrigonEnv
from trigon_env.envs.tasks import TASK_KEYWORDS, TASKS
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.envs.wrappers import MaskInObservation
from trigon_env.formats.boards import board_text
from trigon_env.formats.deal_files import read_board, read_deals
from trigon_env.formats.layouts import Layout, deal_layout, layout_of
from trigon_env.formats.pysol import pysol_layout
from trigon_env.formats.records import GameRecord
from trigon_env.observations.compact import ObservationViews, observation_views
from trigon_env.observations.planes import planes
from trigon_env.rules import GAMES, Rules, environment_id
from trigon_env.solving import Solution, solve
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
    "solve",
]

for _game in GAMES:
    gymnasium.register(
        environment_id(_game),
        entry_point="trigon_env:TrigonEnv",
        vector_entry_point="trigon_env:TrigonVectorEnv",
        max_episode_steps=STEP_LIMIT,
        kwargs={"game": _game},
    )
for _task, _keywords in TASK_KEYWORDS.items():
    gymnasium.register(
        _task,
        entry_point="trigon_env:TrigonEnv",
        vector_entry_point="trigon_env.envs.vector:without_step_limit",
        kwargs=dict(_keywords),
    )
