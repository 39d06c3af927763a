"""Gumbel AlphaZero on Saratoga, with mctx. A search picks each move, and a network learns from it.

python examples/gumbel_zero.py --steps 100000 --deals 500
"""

import argparse
import time
from functools import partial

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax

import trigon_agents
import trigon_env.jax

TASK = "Patience/Saratoga-v0"  # Every card shows, so the search may play on the true state.
GAMES = 256  # Played at once. One step of them all is one batch.
ROUND = 8  # Steps of each game between two updates.
SIMULATIONS = 8  # For each move in training.
LAMBDA = 0.6
EPOCHS = 2
LEARNING_RATE = 6e-3  # It falls to 0.
WEIGHT_DECAY = 0.05
WIDTH = 24
# The tree branches on a move's place among the legal ones, which is far cheaper than on all 313
# actions. One position in 10,000 has more than these, and loses the rest.
MOVES = 12

CARD_PLANES = np.array([*range(12), 13])  # A column's number, in plane 12, only slows learning.
# For each two suits: 0 for the same, 1 for opposite colours, 2 for the same colour.
RELATION = np.array([0, 1, 1, 2])[np.arange(4)[:, None] ^ np.arange(4)]

model = trigon_env.jax.make(TASK)  # What the search plays in. A finished game stays finished.


def new_weights(key):
    planes = len(CARD_PLANES)
    shapes = {
        "near": (3, 3, planes, WIDTH),  # By the other card's rank and by its suit's RELATION.
        "rank": (13, 1, WIDTH),
        "table": (planes + 13, WIDTH),
        "cards": (WIDTH, WIDTH),
        "logits": (WIDTH, 6),
        "whole": (WIDTH + planes + 13, 64),
        "value_and_draw": (64, 2),
    }
    keys = jax.random.split(key, len(shapes))
    return {
        name: 0.15 * jax.random.normal(key, shape)
        for key, (name, shape) in zip(keys, shapes.items(), strict=True)
    }


@partial(jax.vmap, in_axes=(None, 0, 0))
def network(weights, planes, actions):
    """A logit for each of `actions`, and that of the chance to win."""
    cards = planes[CARD_PLANES].T  # Rank, suit, plane.
    table = jnp.concatenate([cards.sum(axis=(0, 1)) / 10, planes[14, 0]])
    padded = jnp.pad(cards.reshape(13, -1), ((1, 1), (0, 0)))  # Each card sees three ranks.
    near = jnp.concatenate([padded[:-2], padded[1:-1], padded[2:]], axis=1)
    mixing = weights["near"][:, RELATION].swapaxes(2, 3).reshape(-1, 4 * WIDTH)
    cards = (near @ mixing).reshape(13, 4, WIDTH) + weights["rank"] + table @ weights["table"]
    cards = jax.nn.relu(jax.nn.relu(cards) @ weights["cards"])
    whole = jnp.concatenate([cards.sum(axis=(0, 1)) / 10, table])
    value, draw = jax.nn.relu(whole @ weights["whole"]) @ weights["value_and_draw"]
    # Action 0 is `draw`. Six blocks of 52 cards follow, one for each place to which a card can go.
    logits = jnp.append(draw, (cards @ weights["logits"]).T.ravel())
    return jnp.where(actions >= 0, logits[actions], -1e8), value


def legal_actions(masks):
    """For each game, in order, and then -1 in each place that is left."""
    is_legal, actions = jax.lax.top_k(masks.astype(jnp.float32), MOVES)
    return jnp.where(is_legal > 0, actions, -1)


def at(rows, places):
    return jnp.take_along_axis(rows, places[:, None], axis=1)[:, 0]


def judge(weights, states):
    """The logits and values, and what the tree keeps: 0.6 kB a node, with no observation."""
    actions = legal_actions(states.action_mask)
    logits, values = network(weights, states.observation, actions)
    node = states._replace(observation=None, action_mask=None), actions
    return logits, jax.nn.sigmoid(values) * ~states.terminated, node


def expand(weights, key, places, node):
    states = jax.vmap(model.step)(node[0], at(node[1], places))
    logits, values, node = judge(weights, states)
    output = mctx.RecurrentFnOutput(
        reward=states.reward, discount=1.0 - states.terminated, prior_logits=logits, value=values
    )
    return output, node


def search(weights, states, key, simulations, noise):
    """Each game's legal actions, and mctx's output over their places."""
    logits, values, node = judge(weights, states)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=node)
    return node[1], mctx.gumbel_muzero_policy(
        weights, key, root, expand, simulations, node[1] < 0, gumbel_scale=noise
    )


def play_a_round(env, weights, states, key):
    """The games after it; a batch for each step, with TD(λ) returns; and the win rate."""

    def play(states, key):
        actions, found = search(weights, states, key, SIMULATIONS, noise=1.0)
        after = jax.vmap(env.step)(states, at(actions, found.action))
        value = at(found.search_tree.summary().qvalues, found.action)
        lesson = states.observation, actions, found.action_weights
        return after, (lesson, value, after.reward, after.terminated)

    def look_back(later, step):
        value, reward, ended = step
        returns = jnp.where(ended, reward, (1 - LAMBDA) * value + LAMBDA * later)
        return returns, returns

    keys = jax.random.split(key, ROUND)
    states, (lessons, values, rewards, ended) = jax.lax.scan(play, states, keys)
    _, returns = jax.lax.scan(look_back, values[-1], (values, rewards, ended), reverse=True)
    return states, (*lessons, returns), rewards.sum() / ended.sum().clip(1)


def loss_of(weights, observations, actions, chances, returns):
    logits, values = network(weights, observations, actions)
    policy_losses = optax.softmax_cross_entropy(logits, chances)
    return (policy_losses + optax.sigmoid_binary_cross_entropy(values, returns)).mean()


def train(rounds, key):
    """The weights, and the win rate in each round."""
    env = trigon_env.jax.make(TASK, autoreset=True)
    rate = optax.linear_schedule(LEARNING_RATE, 0, rounds * ROUND * EPOCHS)
    optimiser = optax.adamw(rate, weight_decay=WEIGHT_DECAY)

    def one_round(carry, key):
        def update(learner, index):
            weights, moments = learner
            gradients = jax.grad(loss_of)(weights, *(part[index] for part in batches))
            changes, moments = optimiser.update(gradients, moments, weights)
            return (optax.apply_updates(weights, changes), moments), None

        learner, states = carry
        states, batches, win_rate = play_a_round(env, learner[0], states, key)
        learner, _ = jax.lax.scan(update, learner, jnp.tile(jnp.arange(ROUND), EPOCHS))
        return (learner, states), win_rate

    weights_key, deals_key, key = jax.random.split(key, 3)
    weights, states = (
        new_weights(weights_key),
        jax.vmap(env.init)(jax.random.split(deals_key, GAMES)),
    )
    first = (weights, optimiser.init(weights)), states
    ((weights, _), _), win_rates = jax.lax.scan(one_round, first, jax.random.split(key, rounds))
    return weights, win_rates


@partial(jax.jit, static_argnums=2)
def best_actions(weights, states, simulations):
    if not simulations:
        logits, _, (_, actions) = judge(weights, states)
        return at(actions, logits.argmax(axis=1))
    actions, found = search(weights, states, jax.random.key(0), simulations, noise=0.0)
    return at(actions, found.action)


def scored(weights, simulations, deals, split):
    def policy(observations, masks, positions):
        return best_actions(weights, model.state_of(positions), simulations)

    return trigon_agents.score({TASK: policy}, deals, split)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=1_000_000, help="moves played in training")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--simulations", type=int, default=16, help="for each move at the end")
    parser.add_argument("--deals", type=int, default=2000, help="played at the end")
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    given = parser.parse_args()

    rounds, key = max(given.steps // (GAMES * ROUND), 1), jax.random.key(given.seed)
    program = jax.jit(partial(train, rounds)).lower(key).compile()
    steps, began = rounds * GAMES * ROUND, time.process_time()
    weights, win_rates = jax.block_until_ready(program(key))
    print(f"{steps:,} steps, {steps / (time.process_time() - began):,.0f} a CPU second")
    print("won in training:", *(f"{rate:.1%}" for rate in win_rates[:: -(-rounds // 10)]))

    for name, simulations in [("the network alone", 0), ("the search", given.simulations)]:
        row = scored(weights, simulations, given.deals, given.split)["tasks"][TASK]
        low, high = row["interval"]
        print(f"{name} wins {row['win_rate']:.1%} of the deals ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main()
