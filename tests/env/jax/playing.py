import jax
import numpy as np


def first_states(env, games):
    return jax.vmap(env.init)(jax.random.split(jax.random.key(0), games))


def random_actions(states, generator):
    masks = np.asarray(states.action_mask)
    return (masks * generator.random(masks.shape)).argmax(axis=-1)


def same(state, other):
    return all(np.array_equal(*pair) for pair in zip(state, other, strict=True))
