"""The kernels that move a batch of positions on."""

from trigon_env.engine.decisions import automatic_move
from trigon_env.engine.play import play
from trigon_env.engine.state import FULL, NO_MOVE, POSITION_SIZE, Array
from trigon_env.episode import PLAYING, advance, is_legal, prepare_for_steps
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes
from trigon_env.planning.turning_back import turn_back


@kernel(entry=True)
def first_refused(episodes: Array, actions: Array, action_count: int) -> int:
    """The first row whose action is out of range, or masked in an unfinished game; or -1."""
    if len(episodes):
        prepare_for_steps(episodes[0])
    for row in range(len(episodes)):
        if not 0 <= actions[row] < action_count:
            return row
        if episodes[row].phase == PLAYING and not is_legal(episodes[row], actions[row]):
            return row
    return -1


@kernel(entry=True)
def step_unfinished(episodes: Array, actions: Array) -> None:
    for row in range(len(episodes)):
        if episodes[row].phase == PLAYING:
            advance(episodes[row], actions[row])


@kernel(entry=True)
def step_until_a_card_turns(episodes: Array, actions: Array, room: Array) -> None:
    """Make each action and the environment's moves after it, but leave the first new card unseen.

    `room` is one position to work in.
    """
    before = room[0]
    for row in range(len(episodes)):
        position, move = episodes[row].position, actions[row]
        while move != NO_MOVE:
            copy_bytes(before, position, POSITION_SIZE)
            play(position, move)
            if turn_back(position, before) or episodes[row].mode == FULL:
                break
            move = automatic_move(position)
