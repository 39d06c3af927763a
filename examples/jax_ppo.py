"""The PPO of ppo.py in JAX. Play, advantages and updates are one compiled program.

python examples/jax_ppo.py Patience/Klondike-v0 --seed 1 --steps 500000
"""

import argparse
import time
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import optax

import trigon_agents
import trigon_env.jax

# By mode: in onward mode a game is several times as long, and a choice bears fruit later.
GAMES = {"useful": 512, "onward": 1024}  # Played at once. One step of them all is one batch.
ROUND = {"useful": 16, "onward": 64}  # Steps of each game between two updates.
LAMBDA = {"useful": 0.9, "onward": 0.99}
LEARNING_RATE = 6e-3  # It falls to 0.
WEIGHT_DECAY = 0.1
CLIP = 0.2
ENTROPY = 0.005
VALUE_WEIGHT = 0.5
WIDTH = 32
MOVES = 12  # Shapes are fixed, so the network sees this many legal moves. Few positions have more.

CARD_PLANES = 12  # These say something of each card.
TABLE_PLANES = slice(14, 16)  # The counts and the rules. Each has the same row for every suit.
# Action 0 is `draw`. Six blocks of 52 cards follow, one for each place to which a card can go.
ACTION = np.arange(313)
BLOCK, SUIT, RANK = (ACTION + 51) // 52, (ACTION - 1) % 52 // 13, (ACTION - 1) % 13
# The cards around an action's own, as in ppo.py. 52 is no card.
AROUND = [(rank, suit) for rank in (-1, 0, 1) for suit in range(4)] + [(-2, 0), (-3, 0), (-4, 0)]
RANK_CHANGE, SUIT_CHANGE = np.array(AROUND).T
NEAR_RANKS, NEAR_SUITS = RANK[:, None] + RANK_CHANGE, SUIT[:, None] ^ SUIT_CHANGE
IS_CARD = (NEAR_RANKS >= 0) & (NEAR_RANKS < 13) & (BLOCK > 0)[:, None]
NEAR = jnp.where(IS_CARD, 13 * NEAR_SUITS + NEAR_RANKS, 52)
KIND = jnp.asarray(13 * BLOCK + RANK)


class Seen(NamedTuple):
    """A game as the network takes it."""

    table: jax.Array  # What concerns no one card.
    cards: jax.Array  # For each place in the list of moves, the cards around the move's own,
    actions: jax.Array  # its action,
    is_move: jax.Array  # and whether there is a move in that place.


@jax.vmap
def look(planes, mask):
    is_move, actions = jax.lax.top_k(mask.astype(jnp.float32), MOVES)
    cards = planes[:CARD_PLANES].reshape(CARD_PLANES, 52)
    near = jnp.pad(cards.T, ((0, 1), (0, 0)))[NEAR[actions]].reshape(MOVES, -1)
    table = jnp.concatenate([cards.sum(axis=1) / 10, planes[TABLE_PLANES, 0].ravel()])
    return Seen(table, near, actions, is_move > 0)


def new_weights(key):
    table = CARD_PLANES + 2 * 13
    shapes = {
        "cards": (len(AROUND) * CARD_PLANES, WIDTH),
        "table": (table, WIDTH),
        "actor": (WIDTH, WIDTH),
        "logit": (WIDTH, 1),
        "critic": (WIDTH + table, WIDTH),
        "value": (WIDTH, 1),
    }
    kind_key, *keys = jax.random.split(key, 1 + len(shapes))
    uniform = jax.nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
    weights = {"kind": 0.1 * jax.random.normal(kind_key, (7 * 13, WIDTH))}  # By block and rank.
    for key, (name, shape) in zip(keys, shapes.items(), strict=True):
        weights[name] = uniform(key, shape), jnp.zeros(shape[1])
    return weights


def network(weights, seen):
    """For each game, the log chance of the move in each place, and the game's value."""

    def layer(name, inputs):
        return inputs @ weights[name][0] + weights[name][1]

    table, kind = layer("table", seen.table)[:, None], weights["kind"][KIND[seen.actions]]
    moves = jax.nn.relu(layer("cards", seen.cards) + kind + table) * seen.is_move[..., None]
    logits = layer("logit", jax.nn.relu(layer("actor", moves)))[..., 0]
    whole = jnp.concatenate([moves.sum(axis=1) / 4, seen.table], axis=1)
    values = layer("value", jax.nn.relu(layer("critic", whole)))[:, 0]
    return jax.nn.log_softmax(jnp.where(seen.is_move, logits, -1e8)), values


def at(rows, places):
    return jnp.take_along_axis(rows, places[:, None], axis=1)[:, 0]


def likeliest(weights, observations, masks):
    seen = look(observations, masks)
    return at(seen.actions, network(weights, seen)[0].argmax(axis=1))


def play_a_round(env, mode, weights, states, key):
    """The games after it; a batch for each step, with advantages by GAE; and the win rate."""

    def play(states, key):
        seen = look(states.observation, states.action_mask)
        log_chances, values = network(weights, seen)
        places = jax.random.categorical(key, log_chances)
        states = jax.vmap(env.step)(states, at(seen.actions, places))
        choice = seen, places, at(log_chances, places)
        return states, (choice, values, states.reward, states.terminated, states.won)

    def look_back(later, step):
        (advantages, next_values), (values, rewards, ended) = later, step
        advantages = rewards - values + ~ended * (next_values + LAMBDA[mode] * advantages)
        return (advantages, values), advantages

    keys = jax.random.split(key, ROUND[mode])
    states, (choices, values, rewards, ended, won) = jax.lax.scan(play, states, keys)
    _, last_values = network(weights, look(states.observation, states.action_mask))
    last = jnp.zeros_like(last_values), last_values
    _, advantages = jax.lax.scan(look_back, last, (values, rewards, ended), reverse=True)
    return states, (*choices, advantages, values + advantages), won.sum() / ended.sum().clip(1)


def loss_of(weights, seen, places, old_log_chances, advantages, returns):
    log_chances, values = network(weights, seen)
    ratios = jnp.exp(at(log_chances, places) - old_log_chances)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gains = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropies = -(jnp.exp(log_chances) * log_chances).sum(axis=1)
    return (VALUE_WEIGHT * (values - returns) ** 2 - gains - ENTROPY * entropies).mean()


def train(task, rounds, key):
    """The weights, and the win rate in each round."""
    env, mode = trigon_env.jax.make(task, autoreset=True), gym.spec(task).kwargs["mode"]
    rate = optax.linear_schedule(LEARNING_RATE, 0, rounds * ROUND[mode])
    optimiser = optax.chain(
        optax.clip_by_global_norm(0.5), optax.adamw(rate, eps=1e-5, weight_decay=WEIGHT_DECAY)
    )

    def one_round(carry, key):
        def update(learner, index):
            weights, moments = learner
            gradients = jax.grad(loss_of)(weights, *jax.tree.map(lambda x: x[index], batches))
            changes, moments = optimiser.update(gradients, moments, weights)
            return (optax.apply_updates(weights, changes), moments), None

        (learner, states), (play_key, order_key) = carry, jax.random.split(key)
        states, batches, win_rate = play_a_round(env, mode, learner[0], states, play_key)
        learner, _ = jax.lax.scan(update, learner, jax.random.permutation(order_key, ROUND[mode]))
        return (learner, states), win_rate

    weights_key, deals_key, key = jax.random.split(key, 3)
    weights = new_weights(weights_key)
    first = (
        (weights, optimiser.init(weights)),
        jax.vmap(env.init)(jax.random.split(deals_key, GAMES[mode])),
    )
    ((weights, _), _), win_rates = jax.lax.scan(one_round, first, jax.random.split(key, rounds))
    return weights, win_rates


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=trigon_env.TASKS)
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=10_000, help="played at the end")
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    given = parser.parse_args()

    mode, key = gym.spec(given.task).kwargs["mode"], jax.random.key(given.seed)
    rounds = max(given.steps // (GAMES[mode] * ROUND[mode]), 1)
    program = jax.jit(partial(train, given.task, rounds)).lower(key).compile()
    steps, began = rounds * GAMES[mode] * ROUND[mode], time.process_time()
    weights, win_rates = jax.block_until_ready(program(key))
    print(f"{steps:,} steps, {steps / (time.process_time() - began):,.0f} a CPU second")
    print("won in training:", *(f"{rate:.1%}" for rate in win_rates[:: -(-rounds // 10)]))

    policy = partial(jax.jit(likeliest), weights)
    row = trigon_agents.score({given.task: policy}, given.deals, given.split)["tasks"][given.task]
    print(f"ppo wins {row['win_rate']:.1%} of the deals, for a score of {row['score']:.3f}")


if __name__ == "__main__":
    main()
