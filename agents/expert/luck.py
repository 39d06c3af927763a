"""The luck of the cards that turn up after a move, as a learner estimates it.

Each unseen card is as likely to turn as any other, so luck that is measured from their mean is
nothing on average, however poor the estimate. A target without it has less noise, and no bias.
Only a learner knows which cards turn, and no move is chosen by it.
"""

import numpy as np

from trigon_agents.expert.features import OF_UNSEEN_CARD
from trigon_agents.expert.value import Value
from trigon_env.engine.card_sets import CARDS, UNSEEN
from trigon_env.engine.state import COLUMNS, NOT_SEEN, Array, Position, deck_index
from trigon_env.jit.compiler import kernel

# Where a card turns: in a column, or as one of the top three of the waste. Each has its weights.
PLACES = 4
NO_TURN = -1


@kernel()
def find_turning(after: Position, turning: Array) -> None:
    """For each place, write how many unseen cards are lower than the one about to turn there."""
    for place in range(PLACES):
        turning[place] = NO_TURN
    for column in range(COLUMNS):
        top = after.heights[column] - 1
        if top >= 0 and after.columns[column, top] == UNSEEN:
            turning[0] = _unseen_below(after, after.deck[deck_index(column, top)])
    for place in range(1, PLACES):
        index = after.waste_size - place
        if index >= after.stock_size - after.unseen_stock:
            turning[place] = _unseen_below(after, after.deck[CARDS - after.stock_size + index])


@kernel(inline=True)
def _unseen_below(position: Position, card: int) -> int:
    count = 0
    for lower in range(card):
        count += position.cards[lower] == NOT_SEEN
    return count


@kernel(inline=True)
def unseen_subject(value: Value, number: int) -> int:
    subjects = value.descriptions[0].subjects
    for kind in range(OF_UNSEEN_CARD):
        number += subjects[kind]
    return number


@kernel(inline=True)
def above_mean(value: Value, subject: int, unit: int) -> float:
    """How much more an unseen card adds to a unit of their sum than the mean one does."""
    total = value.layers[0, OF_UNSEEN_CARD * value.cards.shape[1] + unit]
    mean = total * np.float32(1 / value.descriptions[0].subjects[OF_UNSEEN_CARD])
    return max(value.cards[subject, unit], np.float32(0)) - mean  # type: ignore[no-any-return]


@kernel()
def luck_in_odds(value: Value, weights: Array, turning: Array) -> float:
    """For the afterstate that the network judged last."""
    total = 0.0
    for place in range(PLACES):
        if turning[place] != NO_TURN:
            subject = unseen_subject(value, turning[place])
            for unit in range(weights.shape[1]):
                total += weights[place, unit] * above_mean(value, subject, unit)
    return total
