"""Whole games as records: an agent's, and the solver's."""

import dataclasses
from typing import Any

from trigon_agents.answers import ask, new_games
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.policies.full_mode import InFullMode
from trigon_agents.protocol import Agent
from trigon_env.engine.state import Array
from trigon_env.envs.options import STEP_LIMIT
from trigon_env.envs.single import TrigonEnv
from trigon_env.formats.layouts import deck_of
from trigon_env.formats.records import GameRecord
from trigon_env.render.board import Board, board_of
from trigon_env.solving import solve


def title_of(game: GameRecord) -> str:
    if game.pysol is not None:
        return f"{game.rules.name}, PySolFC game {game.pysol}"
    return game.rules.name if game.deal is None else f"{game.rules.name}, deal {game.deal}"


def usual_game(agent: str) -> str:
    """The game that a run was trained on; Trigon for any other agent."""
    policy = Entrant.named(agent).policy
    return policy.game if policy else "trigon"


def boards_of(game: GameRecord) -> list[Board]:
    """The table as dealt, and after each move."""
    return [board_of(game.rules, observation, move) for observation, move in game.positions()]


def is_finished(game: GameRecord) -> bool:
    return _play_moves(TrigonEnv(game.rules), game)[2]


def agents_action(
    agent: Agent, name: str, game: GameRecord, observation: Array, mask: Array, games: Array
) -> int:
    """The agent's action, which is legal; a fault is reported with its name and the deal."""
    deals = Deals.of_decks(deck_of(game.layout)[None]) if game.deal is None else Deals(game.deal, 1)
    action = int(ask(agent, name, observation[None], mask[None], deals.label, games=games)[0])
    if not mask[action]:
        raise ValueError(f"the agent {name} played the masked action {action}, on {deals.label(0)}")
    return action


def agents_game(agent: Agent, name: str, begun: GameRecord) -> GameRecord:
    """The game as the agent goes on with it, to its end or to the step limit."""
    if begun.moves and agent.mode != "full":  # Only full mode can repeat any recorded move.
        agent = InFullMode(agent, begun.rules)
    env, games = TrigonEnv(begun.rules, mode=agent.mode), new_games(agent, 1)
    observation, info, over = _play_moves(env, begun)
    for _ in range(STEP_LIMIT):
        if over:
            break
        action = agents_action(agent, name, begun, observation, info["action_mask"], games)
        observation, _, over, _, info = env.step(action)
    return dataclasses.replace(begun, moves=env.moves())


def solvers_game(begun: GameRecord, budget: int) -> GameRecord:
    solution = solve(begun, budget=budget)
    if solution.verdict == "lost":
        lost = f"the position after move {len(begun.moves):,}" if begun.moves else "the deal"
        raise ValueError(f"there is no solution to show: {lost} is lost ({title_of(begun)})")
    if solution.verdict == "unknown":
        raise ValueError(f"no verdict within {budget:,} positions: try a larger --solver-budget")
    return dataclasses.replace(begun, moves=[*begun.moves, *solution.moves])


def _play_moves(env: TrigonEnv, game: GameRecord) -> tuple[Array, dict[str, Any], bool]:
    """The observation and info after a record's moves, and whether the game is over."""
    (observation, info), over = env.reset(options={"layout": game.layout}), False
    for move in game.moves:
        observation, _, over, _, info = env.step(env.parse_action(move))
    return observation, info, over
