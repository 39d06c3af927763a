"""The rest of a planned line, remembered by the positions that it passes through."""

import numpy as np

from trigon_agents.expert.afterstates import forget_whole_draws, in_play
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

_MOST_CHOICES = 4000  # In one line.
_KEPT_FOR_A_GAME = 1024
_FEWEST_KEPT = 1 << 14


class Intentions:
    """Forgets the oldest once it holds far more than the games in play could need."""

    def __init__(self) -> None:
        self._new: dict[int, int] = {}
        self._old: dict[int, int] = {}
        self._limit = _FEWEST_KEPT
        self._shown = np.empty((_MOST_CHOICES, OBSERVATION_SIZE), np.uint8)
        self._actions = np.empty(_MOST_CHOICES, np.int64)

    def make_room(self, games: int) -> None:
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
def forget_draws(positions: Array) -> None:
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
