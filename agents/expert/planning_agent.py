"""The agent that plays by a learned value, and its memory of the lines that it has planned."""

from collections.abc import Mapping

import numpy as np

from trigon_agents.expert.action_values import action_values
from trigon_agents.expert.afterstates import forget_whole_draws, in_play
from trigon_agents.expert.planner import Effort, best_lines, new_tree
from trigon_agents.expert.playouts import (
    TO_THE_END,
    Playout,
    orders_of,
    played_out,
    race,
    refined,
)
from trigon_agents.expert.value import value_of
from trigon_agents.protocol import checked_batch, seen_bytes, seen_hash, unseen_cards, within_masks
from trigon_env.checks import whole_number
from trigon_env.engine.decisions import (
    automatic_move,
    draw_is_offered,
    offered_stock,
    play_to_next_choice,
)
from trigon_env.engine.legal import legal_cards, waste_top
from trigon_env.engine.play import play
from trigon_env.engine.state import (
    DECISIONS,
    DRAW,
    FOUNDATION,
    NO_MOVE,
    OBSERVATION_SIZE,
    STOCK,
    UNLIMITED,
    Array,
    Position,
    block_and_card,
)
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.observations.compact import positions_from, reshuffle_one
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import UNKNOWN, WON, solve_positions, winning_lines

_EFFORT = Effort(30, 300, 0.5)
_WHOLE_GAME = Playout(TO_THE_END, 1.0, _EFFORT)
_MOST_LINES = 16
_GAMES_FOR_A_CHANCE = 120
_MOST_CHOICES = 4000  # In one line.
_KEPT_FOR_A_GAME = 1024
_FEWEST_KEPT = 1 << 14


class PlanningAgent:
    """Plans as far as the next card to turn. `budget` is the most playouts for one plan.

    With a `solver_budget` it asks the solver first, once it knows where every card is.
    With a `toll`, a line that leaves the heuristic's moves must gain that much in log-odds.
    """

    def __init__(
        self,
        game: Rules,
        weights: Mapping[str, Array],
        mode: str,
        seed: int,
        budget: int,
        solver_budget: int = 0,
        toll: float = 0,
    ) -> None:
        self.mode = mode
        self._rules, self._seed, self._solver_budget = game, seed, solver_budget
        self._budget = whole_number("budget", budget, 0, 10**9)
        self._value, self._tree = value_of(weights), new_tree(toll)
        self._intentions = _Intentions()

    def act(self, observations: Array, masks: Array, games: Array | None = None) -> Array:
        """With `games`, a game's moves owe nothing to the others that the agent has played."""
        positions, allowed = self._checked(observations, masks)
        _forget_draws(positions)
        self._intentions.forget_oldest(len(positions))
        actions = np.full(len(positions), DRAW)
        # Only full mode shows such a row. A plan needs the whole stock, and drawing is free.
        draws_first = (positions["unseen_stock"] > 0) & (self._rules.passes is None)
        for row in np.flatnonzero(~draws_first):
            one, game = positions[row : row + 1], 0 if games is None else int(games[row])
            seen = seen_bytes(one)
            action = self._intentions.action(game, seen)
            if action == NO_MOVE or not allowed[row, action]:
                reshuffle_one(one, 0)  # A move needs some card to turn; it is never looked at.
                self._think(game, one, allowed[row])
                action = self._intentions.action(game, seen)
            actions[row] = max(action, DRAW)
        return within_masks(actions, allowed)

    def chances(self, observations: Array) -> Array:
        """For each row, the solver's verdict or the share of reshuffles that the planner wins."""
        positions = self._without_idle_passes(positions_from(observations, self._rules))
        return np.array([self._chance(positions[row : row + 1]) for row in range(len(positions))])

    def values(self, observations: Array, masks: Array) -> Array:
        """An estimate of the chance of winning after each action, and NaN where it is masked."""
        positions, allowed = self._checked(observations, masks)
        values = action_values(positions, allowed, self._value)
        if self._budget > 1:
            for row in range(len(positions)):
                self._refine(positions[row : row + 1], values[row])
        return values

    def _checked(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        positions, allowed = checked_batch(observations, masks, self._rules)
        return self._without_idle_passes(positions), allowed

    def _without_idle_passes(self, positions: Array) -> Array:
        if self._rules.passes is None:
            positions["redeals"] = 0  # Onward mode counts them there.
        return positions

    def _refine(self, positions: Array, values: Array) -> None:
        """The actions whose results are in doubt share the budget."""
        actions = np.flatnonzero((values > 0) & (values < 1))
        if len(actions) and self._asks_solver(positions):
            budget = max(self._solver_budget // len(actions), 1)
            verdicts = solve_positions(self._rules, _after_each(positions, actions), budget)
            values[actions] = np.where(verdicts == UNKNOWN, values[actions], verdicts == WON)
        elif 0 < len(actions) <= self._budget:
            unseen, count = unseen_cards(positions), self._budget // len(actions)
            own, generator = values[actions], self._generator(positions)
            values[actions] = refined(
                positions, actions, own, unseen, count, self._value, self._tree, generator
            )

    def _think(self, game: int, positions: Array, mask: Array) -> None:
        if not self._asks_solver(positions):
            self._intentions.follow(game, positions, self._best_line(positions))
            return
        verdicts, lines = winning_lines(self._rules, positions, self._solver_budget)
        if verdicts[0] == WON:
            line = np.array([*lines[0], NO_MOVE])
            choices = self._intentions.follow(game, positions.copy(), line, to_next_card=False)
            if choices and mask[choices[0]]:
                return
        # All that is left of the game at once, or the solver would fail again at each plan.
        while self._intentions.follow(game, positions, self._best_line(positions)):
            pass

    def _asks_solver(self, positions: Array) -> bool:
        return self._solver_budget > 0 and len(unseen_cards(positions)) <= 1

    def _best_line(self, positions: Array) -> Array:
        most = min(self._budget // 2 + 1, _MOST_LINES)
        lines, odds = best_lines(positions, _EFFORT, most, self._value, self._tree)
        best = 0
        if len(lines) > 1:
            unseen, generator = unseen_cards(positions), self._generator(positions)
            best = race(
                positions, lines, odds, unseen, self._budget, self._value, self._tree, generator
            )
        line: Array = lines[best]
        return line

    def _chance(self, positions: Array) -> float:
        if self._asks_solver(positions):
            reshuffle_one(positions, 0)
            verdict = winning_lines(self._rules, positions, self._solver_budget)[0][0]
            if verdict != UNKNOWN:
                return float(verdict == WON)
        unseen = unseen_cards(positions)
        count = _GAMES_FOR_A_CHANCE if len(unseen) > 1 else 1
        orders = orders_of(unseen, count, self._generator(positions))
        no_line = np.full((1, 1), NO_MOVE)
        won = played_out(positions, no_line, orders, _WHOLE_GAME, self._value, self._tree)
        return float(won.mean())

    def _generator(self, positions: Array) -> np.random.Generator:
        return np.random.default_rng([self._seed, seen_hash(positions)])


def _after_each(positions: Array, actions: Array) -> Array:
    """From a position with at most one unseen card."""
    reshuffle_one(positions, 0)
    children = positions.repeat(len(actions))
    _play_each(children, actions)
    return children


@kernel(entry=True)
def _play_each(positions: Array, actions: Array) -> None:
    for row in range(len(positions)):
        play(positions[row], actions[row])


class _Intentions:
    """The rest of each planned line, by the positions that it passes through.

    Forgets the oldest once it holds far more than the games in play could need.
    """

    def __init__(self) -> None:
        self._new: dict[int, int] = {}
        self._old: dict[int, int] = {}
        self._limit = _FEWEST_KEPT
        self._shown = np.empty((_MOST_CHOICES, OBSERVATION_SIZE), np.uint8)
        self._actions = np.empty(_MOST_CHOICES, np.int64)

    def forget_oldest(self, games: int) -> None:
        self._limit = max(self._limit, games * _KEPT_FOR_A_GAME)
        if len(self._new) > self._limit:
            self._old, self._new = self._new, {}

    def action(self, game: int, seen: bytes) -> int:
        key = hash((game, seen))
        return self._new.get(key, self._old.get(key, NO_MOVE))

    def follow(
        self, game: int, positions: Array, line: Array, *, to_next_card: bool = True
    ) -> list[int]:
        """Remember a line that ends with NO_MOVE, and play it in place. Returns its choices."""
        count = _list_choices(positions, line, to_next_card, self._shown, self._actions)
        choices: list[int] = self._actions[:count].tolist()
        for seen, action in zip(self._shown, choices, strict=False):
            self._new[hash((game, seen.tobytes()))] = action
        return choices


@kernel(entry=True)
def _forget_draws(positions: Array) -> None:
    """So that a choice stands while a player in full mode draws toward its card."""
    for row in range(len(positions)):
        forget_whole_draws(positions[row])


@kernel(entry=True)
def _list_choices(
    positions: Array, line: Array, to_next_card: bool, shown: Array, actions: Array
) -> int:
    """The line as decisions mode will ask for it: with its draws, and without automatic moves."""
    position, count, done = positions[0], 0, 0
    at_first = in_play(position)
    while count + STOCK < len(actions) and not (to_next_card and in_play(position) != at_first):
        wanted = line[done]
        if wanted > DRAW and _is_banked_already(position, wanted):
            done += 1
            continue
        move = automatic_move(position) if count else NO_MOVE
        if move == NO_MOVE:
            move = _step_toward(position, wanted)
            if move == NO_MOVE:
                break
            count = _note_choice(position, move, shown, actions, count)
        done += move == wanted
        play(position, move)
    play_to_next_choice(position)
    forget_whole_draws(position)
    return count


@kernel(inline=True)
def _note_choice(position: Position, move: int, shown: Array, actions: Array, count: int) -> int:
    """Also after each draw toward its card, which a player in full mode is shown."""
    to_reach = 0
    if position.rules.passes == UNLIMITED:
        to_reach = position.known_stock & 1 << block_and_card(move)[1]
    while True:
        forget_whole_draws(position)
        copy_bytes(shown[count], position, OBSERVATION_SIZE)
        actions[count] = move
        count += 1
        if position.waste_size == 0 or not to_reach & ~waste_top(position):
            return count
        play(position, DRAW)


@kernel(inline=True)
def _is_banked_already(position: Position, move: int) -> bool:
    """The environment may have banked the card first, where that is safe."""
    block, card = block_and_card(move)
    can_return = position.rules.returns and block != FOUNDATION
    return position.banked >> card & 1 != 0 and not can_return


@kernel(inline=True)
def _step_toward(position: Position, move: int) -> int:
    if move <= DRAW:
        return move
    block, card = block_and_card(move)
    if legal_cards(position, block, offered_stock(position, DECISIONS)) >> card & 1:
        return move
    is_in_stock = position.known_stock >> card & 1
    return DRAW if is_in_stock and draw_is_offered(position, DECISIONS) else NO_MOVE
