"""Whole games as records: an agent's, and the solver's."""

import dataclasses
from itertools import count

from trigon_agents.answers import CAN_CIRCLE, FORFEIT, ask, new_games
from trigon_agents.games import Game
from trigon_agents.other_modes import InOtherMode
from trigon_agents.protocol import Agent
from trigon_agents.results.deals import Deals
from trigon_env.checks import counted
from trigon_env.engine.state import Array
from trigon_env.envs.in_play import GamesInPlay
from trigon_env.envs.options import STEP_LIMIT, Options
from trigon_env.envs.positions import Positions
from trigon_env.envs.single import TrigonEnv
from trigon_env.formats.layouts import deal_layout
from trigon_env.formats.records import GameRecord
from trigon_env.render.board import Board, board_of
from trigon_env.solving import solve


def title_of(game: GameRecord) -> str:
    if game.pysol is not None:
        return f"{game.rules.name}, PySolFC game {game.pysol}"
    if game.board is not None:
        return f"{game.rules.name}, from a board"
    return game.rules.name if game.deal is None else f"{game.rules.name}, deal {game.deal}"


def numbered_deal(game: Game, deal: int) -> GameRecord:
    """In a task of several mixes, the number also sets the rules."""
    ((rules, _, _),) = Deals(deal, 1).by_mix(game)
    return GameRecord(rules, deal_layout(deal), deal=deal)


def boards_of(game: GameRecord) -> list[Board]:
    """The board at the start, and after each move."""
    return [board_of(game.rules, observation, move) for observation, move in game.positions()]


def is_finished(game: GameRecord) -> bool:
    return after_moves(game)[2]


def agents_action(
    agent: Agent, name: str, game: GameRecord, observation: Array, mask: Array, games: Array
) -> int:
    """The agent's legal action, or FORFEIT. A fault is reported with its name and the deal."""
    label = "the given deal" if game.deal is None else f"deal {game.deal}"
    action = int(ask(agent, name, observation[None], mask[None], lambda _: label, games=games)[0])
    if action != FORFEIT and not mask[action]:
        raise ValueError(f"the agent {name} played the masked action {action}, on {label}")
    return action


def agents_game(agent: Agent, name: str, begun: GameRecord) -> GameRecord:
    """The game as the agent goes on with it, to its end, a forfeit or its mode's step limit."""
    is_fresh = not begun.moves and begun.board is None
    if not is_fresh and agent.mode != "full":  # Only full mode can repeat any recorded move.
        agent = InOtherMode(agent, begun.rules)
    env, observation, over = after_moves(begun, agent.mode)
    games, moves = new_games(agent, 1), list(begun.moves)
    for _ in range(STEP_LIMIT) if agent.mode in CAN_CIRCLE else count():
        if over:
            break
        mask = env.action_masks().view("int8")
        action = agents_action(agent, name, begun, observation, mask, games)
        if action == FORFEIT:
            break
        observation, _, over, _, _ = env.step(action)
        moves.append(env.action_name(action))
    return dataclasses.replace(begun, moves=env.moves() if is_fresh else moves)


def solvers_game(begun: GameRecord, budget: int) -> GameRecord:
    solution = solve(begun, budget=budget)
    if solution.verdict == "lost":
        start = "the deal" if begun.board is None else "the position"
        lost = f"the position after move {len(begun.moves):,}" if begun.moves else start
        raise ValueError(f"there is no solution to show: {lost} is lost ({title_of(begun)})")
    if solution.verdict == "unknown":
        raise ValueError(
            f"no verdict within {counted(budget, 'position')}: try a larger --solver-budget"
        )
    return dataclasses.replace(begun, moves=[*begun.moves, *solution.moves])


def before_moves(game: GameRecord, mode: str = "full") -> tuple[TrigonEnv, Array, bool]:
    """An environment at the record's start, its observation, and whether the game is over."""
    env = TrigonEnv(game.rules, mode=mode, illegal="raise")
    if game.board is None:
        return env, env.reset(options={"layout": game.layout})[0], False
    options = Options(game.rules)
    in_play = GamesInPlay(options, options.blank_episodes(1))
    in_play.true_positions[:] = game.first_position()
    observation, _ = env.reset(options={"positions": Positions(in_play)})
    return env, observation, bool(env.positions().over()[0])


def after_moves(game: GameRecord, mode: str = "full") -> tuple[TrigonEnv, Array, bool]:
    """As `before_moves`, with the record's moves made."""
    env, observation, over = before_moves(game, mode)
    for move in game.moves:
        observation, _, over, _, _ = env.step(env.parse_action(move))
    return env, observation, over
