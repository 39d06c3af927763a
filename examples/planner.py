"""A planner in one file: it learns to value positions from their planes, and searches with that.

python examples/planner.py                      # Patience/Saratoga-v0
python examples/planner.py Patience/Vegas-v0 --seed 1 --steps 500000

It keeps to the planning track: no solver, no teacher, and at most 200 positions a step.
"""

import argparse
import math
import time
from functools import partial

import gymnasium as gym
import numpy as np
from numba import njit

import trigon_agents
from trigon_env import TASKS, observation_views

BUDGET = 200  # Positions of the simulator, for one step of one game.
BEAM = 8  # Lines of play that the search keeps for each game.
GAMES = 256  # Played at once in training.
ROUND = 8  # Steps of each game between two updates.
LAMBDA = 0.7
EXPLORATION = 0.03  # The chance of a random move in training.
LEARNING_RATE = 0.03  # It falls to 0.
BANKED_WEIGHT = 0.3  # Wins may be rare, so the share of cards banked is this much of a result.

# The value is an n-tuple network, as for the game 2048 (Szubert and Jaśkowski 2014). Each card has
# a few facts, small whole numbers read off the planes. A tuple of facts picks one weight from its
# table, and the weights that all cards pick add up to the log odds of the result.
SIZES = (
    13,  # STATE: its planes of 0 and 1 as one number, such as "in the stock and reachable".
    13,  # LOWER: the state of the card one rank lower in its suit,
    13,  # HIGHER: of the one a rank higher,
    13 * 13,  # PARENTS: and of the two a rank higher in the other colour.
    13,  # RANK
    25,  # PLACE in the stock
    7,  # Cards BENEATH its run,
    19,  # and ABOVE it.
    25,  # COUNT: what the plane of counts holds at its rank. The rest are the same for all cards.
    3,  # REDEALS left: none, half or all.
    2,  # UNSEEN_STOCK: there is some.
    4,  # BUILD: the rules for building and for spaces.
    3,  # DRAW
    4,  # PASSES
)
STATE, LOWER, HIGHER, PARENTS, RANK, PLACE, BENEATH, ABOVE, COUNT = range(9)
REDEALS, UNSEEN_STOCK, BUILD, DRAW, PASSES = range(9, len(SIZES))
TUPLES = (
    (STATE, LOWER, HIGHER),
    (STATE, LOWER, RANK),
    (STATE, LOWER, PLACE),
    (STATE, PARENTS, BUILD),
    (STATE, BENEATH, ABOVE, DRAW),
    (STATE, RANK, REDEALS, UNSEEN_STOCK, PASSES),
    (COUNT, RANK, REDEALS),
)
TABLE_STARTS = np.cumsum([0] + [math.prod(SIZES[fact] for fact in facts) for facts in TUPLES])
STRIDES = np.zeros((len(TUPLES), len(SIZES)), np.int32)  # Each table lies flat among the weights.
for strides, facts in zip(STRIDES, TUPLES, strict=True):
    strides[list(facts)] = np.cumprod([1] + [SIZES[fact] for fact in facts[:-1]])

# A card's state is the sum of these for its planes, which tells apart all that can occur together.
STATE_OF_PLANE = np.array([0, 2, 1, 0, 1, 1, 6, 1, 2, 4], np.float32)
NO_CARD = 12  # The state of card 52, which stands below an Ace and above a King.
SUITS, RANKS = np.divmod(np.arange(52), 13)
CARD_BELOW = np.where(RANKS > 0, np.arange(52) - 1, 52).astype(np.uint8)
CARDS_ABOVE = np.where(RANKS < 12, 13 * (SUITS ^ np.c_[:3]) + RANKS + 1, 52).astype(np.uint8)
LARGEST_COUNTS = np.array([6] * 7 + [24] * 3 + [0] * 3, np.float32)[RANKS]


@njit
def whole(share, most):
    return np.int32(share * np.float32(most) + np.float32(0.5))


@njit(fastmath=True)
def read_facts(planes, facts):
    """docs/environment.md says what each plane holds."""
    states, counts, rules = facts[STATE], planes[14], planes[15]
    states[:], states[52] = 0, NO_CARD
    for plane, state in enumerate(STATE_OF_PLANE):
        for card in range(52):
            states[card] += whole(planes[plane, card], state)
    for card in range(52):
        one, other = states[CARDS_ABOVE[1, card]], states[CARDS_ABOVE[2, card]]
        facts[PARENTS, card] = 13 * max(one, other) + min(one, other)
        facts[LOWER, card] = states[CARD_BELOW[card]]
        facts[HIGHER, card] = states[CARDS_ABOVE[0, card]]
        facts[RANK, card] = RANKS[card]
        facts[PLACE, card] = whole(planes[3, card], 24)
        facts[BENEATH, card] = whole(planes[10, card], 6)
        facts[ABOVE, card] = whole(planes[13, card], 18)
        facts[COUNT, card] = whole(counts[card], LARGEST_COUNTS[card])
    facts[REDEALS], facts[UNSEEN_STOCK] = whole(counts[10], 2), counts[8] > 0
    facts[BUILD] = whole(rules[2], 1) + whole(rules[3], 2)
    facts[DRAW], facts[PASSES] = whole(rules[4] + rules[5], 1), whole(rules[8], 3)


@njit(fastmath=True)
def picked(planes, facts, picks):
    """The weights that a position picks, by number. `facts` and `picks` are room to work in."""
    read_facts(planes, facts)
    for table in range(len(picks)):
        picks[table] = TABLE_STARTS[table]
        for fact in range(len(facts)):
            stride = STRIDES[table, fact]
            if stride:
                for card in range(52):
                    picks[table, card] += stride * facts[fact, card]
    return picks.ravel()


@njit
def room():
    return np.empty((len(SIZES), 53), np.int32), np.empty((len(STRIDES), 52), np.uint32)


@njit(fastmath=True)
def total(weights, picks):
    log_odds = np.float32(0)
    for index in range(len(picks)):
        log_odds += weights[picks[index]]
    return log_odds


@njit
def values_of(weights, batch):
    (facts, picks), values = room(), np.empty(len(batch), np.float32)
    for row in range(len(batch)):
        values[row] = total(weights, picked(batch[row], facts, picks))
    return values


@njit(fastmath=True)
def learn(weights, squares, batch, targets, rate):
    """A step of AdaGrad for each position, on the cross-entropy with its target."""
    facts, picks = room()
    for row in range(len(batch)):
        chosen = picked(batch[row], facts, picks)
        error = np.float32(targets[row] - 1 / (1 + np.exp(-total(weights, chosen))))
        for pick in chosen:
            squares[pick] += error * error
            weights[pick] += np.float32(rate) * error / np.sqrt(squares[pick])


def afterstates(positions):
    """What each legal move shows before a new card turns up; its row; and the move."""
    planes, rows, moves = positions.afterstates("planes_and_rules")
    return planes.reshape(len(rows), 16, 52), rows, moves


def spend(spent, games):
    """Counts one position for each entry of `games`."""
    spent += np.bincount(games, minlength=len(spent))
    if spent.max() > BUDGET:
        raise RuntimeError(f"a step took {spent.max()} positions, of {BUDGET} allowed")


def best_few(values, games, count):
    """The entries with the highest values of each game, in the order of the games."""
    order = np.lexsort((-values, games))
    # The same moves in another order give the same position, and so the same value.
    new = np.ones(len(order), bool)
    new[1:] = (np.diff(games[order]) != 0) | (np.diff(values[order]) != 0)
    order = order[new]
    return order[np.arange(len(order)) - np.searchsorted(games[order], games[order]) < count]


def unseen_cards(positions):
    return (observation_views(positions.observations("compact")).cards == 0).sum(axis=(1, 2))


def policy(weights, observations, masks, positions):
    """The first move of each game's best line, by a beam search.

    A line ends where it turns a card, and is valued by what it showed just before. So the unseen
    cards of `positions` change nothing.
    """
    size, unseen = len(masks), unseen_cards(positions)
    actions, best, spent = masks.argmax(axis=1), np.full(size, -np.inf), np.zeros(size, int)
    games = np.flatnonzero(masks.sum(axis=1) > 1)
    lines, firsts = positions[games], None
    while len(lines):
        # Value every move of every line, and make each game's best few.
        planes, rows, moves = afterstates(lines)
        values, games = values_of(weights, planes), games[rows]
        firsts = moves if firsts is None else firsts[rows]
        kept = best_few(values, games, BEAM)
        spend(spent, np.concatenate([games, games[kept]]))
        lines, values, games, firsts = lines[rows[kept]], values[kept], games[kept], firsts[kept]
        lines.step(moves[kept])

        turned = unseen_cards(lines) < unseen[games]
        over = lines.over() & ~turned
        values[over] = np.where(lines.foundation()[over] == 52, 1000, -1000)
        goes_on = ~(turned | over)
        needed = np.bincount(games, goes_on * lines.masks().sum(axis=1), size) + BEAM
        goes_on &= (spent + needed <= BUDGET)[games]

        # Play the best line that has ended. Until one has, any line's first move will do.
        ended = np.flatnonzero(~goes_on & (values > best[games]))
        ended = ended[best_few(values[ended], games[ended], 1)]
        best[games[ended]] = values[ended]
        for leading in (ended, np.flatnonzero(best[games] == -np.inf)):
            actions[games[leading]] = firsts[leading]
        # Search on only where that could change the move.
        in_doubt = np.bincount(games, goes_on & (firsts != actions[games]), size) > 0
        goes_on &= (in_doubt & (best < 1000))[games]
        lines, games, firsts = lines[goes_on], games[goes_on], firsts[goes_on]
    return actions


def choose(weights, envs, rng):
    """Training looks one move ahead. Gives the actions, and what there is to learn from them."""
    positions = envs.unwrapped.positions()
    positions.reshuffle(int(rng.integers(2**32)))
    planes, games, moves = afterstates(positions)  # A game that ended as it was dealt has none.
    spend(np.zeros(GAMES, int), games)
    values = 1 / (1 + np.exp(-values_of(weights, planes).astype(float)))
    noise = np.where(rng.random(GAMES) < EXPLORATION, 1000, 1e-6)  # The least breaks ties.
    chosen = best_few(values + noise[games] * rng.random(len(games)), games, 1)

    actions, own, best = np.zeros(GAMES, int), np.zeros(GAMES), np.zeros(GAMES)
    np.maximum.at(best, games, values)
    games = games[chosen]
    actions[games], own[games] = moves[chosen], values[chosen]
    return actions, best, (planes[chosen], games, best - own)


def train(task, steps, seed):
    """TD(λ) on afterstates. After each round, yields the steps so far, the weights and the wins."""
    rng = np.random.default_rng(seed)
    weights, squares = np.zeros(TABLE_STARTS[-1], np.float32), np.ones(TABLE_STARTS[-1], np.float32)
    # Only afterstates are valued, so the environment need not write planes.
    envs = gym.make_vec(task, GAMES, autoreset_mode="SameStep", observation="compact")
    envs.reset(seed=seed)
    actions, best, choice = choose(weights, envs, rng)
    rounds = max(steps // (GAMES * ROUND), 1)
    for done in range(rounds):
        played, wins = [], []
        for _ in range(ROUND):
            _, _, ended, _, info = envs.step(actions)
            results = 0.0
            if ended.any():
                won, banked = info["final_info"]["is_success"], info["final_info"]["foundation"]
                results = (1 - BANKED_WEIGHT) * won + BANKED_WEIGHT * banked / 52
                wins += won[ended].tolist()
            made = choice
            actions, best, choice = choose(weights, envs, rng)
            played.append((*made, ended, results, best))

        returns = best
        for planes, games, regrets, ended, results, next_values in reversed(played):
            returns = np.where(ended, results, (1 - LAMBDA) * next_values + LAMBDA * returns)
            learn(weights, squares, planes, returns[games], LEARNING_RATE * (1 - done / rounds))
            # What a random move lost is no fault of the moves before it.
            returns = (returns + regrets).clip(0, 1)
        yield (done + 1) * GAMES * ROUND, weights, wins


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", nargs="?", choices=TASKS, default="Patience/Saratoga-v0")
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=1000, help="validation deals at the end")
    given = parser.parse_args()

    began, recent = time.process_time(), []
    for steps, weights, wins in train(given.task, given.steps, given.seed):  # noqa: B007
        recent += wins
        if steps % (32 * GAMES * ROUND) == 0:
            rate = steps / (time.process_time() - began)
            print(f"{steps:,} steps, {rate:,.0f} a CPU second: won {sum(recent)} of {len(recent)}")
            recent = []

    planner = {given.task: partial(policy, weights)}
    row = trigon_agents.score(planner, given.deals, "validation")["tasks"][given.task]
    print(f"the search wins {row['win_rate']:.1%} of the deals, for a score of {row['score']:.3f}")


if __name__ == "__main__":
    main()
