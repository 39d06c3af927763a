"""Whole games as records: an agent's, and the solver's."""

import dataclasses

from trigon_agents.answers import ask
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.protocol import Agent
from trigon_env.engine.state import Array
from trigon_env.env import TrigonEnv
from trigon_env.layouts import deck_of
from trigon_env.records import GameRecord
from trigon_env.render.board import Board, board_of
from trigon_env.solver.verdicts import solve
from trigon_env.vector.env import STEP_LIMIT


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


def agents_action(
    agent: Agent, name: str, game: GameRecord, observation: Array, mask: Array
) -> int:
    """The agent's action, which is legal; a fault is reported with its name and the deal."""
    deals = Deals.of_decks(deck_of(game.layout)[None]) if game.deal is None else Deals(game.deal, 1)
    action = int(ask(agent, name, observation[None], mask[None].copy(), deals.label)[0])
    if not mask[action]:
        raise ValueError(f"the agent {name} played the masked action {action}, on {deals.label(0)}")
    return action


def agents_game(agent: Agent, name: str, dealt: GameRecord) -> GameRecord:
    """The agent's game on a deal, to its end or to the step limit."""
    env = TrigonEnv(dealt.rules, mode=agent.mode)
    observation, info = env.reset(options={"layout": dealt.layout})
    for _ in range(STEP_LIMIT):
        action = agents_action(agent, name, dealt, observation, info["action_mask"])
        observation, _, over, _, info = env.step(action)
        if over:
            break
    return dataclasses.replace(dealt, moves=env.moves())


def solvers_game(dealt: GameRecord, budget: int) -> GameRecord:
    solution = solve(dealt.layout, dealt.rules, budget=budget)
    if solution.verdict == "lost":
        raise ValueError(f"there is no solution to show: the deal is lost ({title_of(dealt)})")
    if solution.verdict == "unknown":
        raise ValueError(f"no verdict within {budget:,} positions: try a larger --solver-budget")
    return dataclasses.replace(dealt, moves=solution.moves)
