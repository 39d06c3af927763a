"""`score` takes a JAX policy like any other."""

import pytest

from trigon_agents import score

jax = pytest.importorskip("jax")

from trigon_env.jax import make  # noqa: E402

TASKS = ["Patience/Klondike-v0", "Patience/Mixes-v0"]


def won_by(policy, task):
    return score({task: policy}, deals=300, name="test")["tasks"][task]["won"]


def test_a_jitted_policy_compiles_once_and_scores_as_in_numpy():
    shapes = []

    @jax.jit
    def first_legal(observations, masks):
        shapes.append(observations.shape)
        return masks.argmax(axis=1)

    for task in TASKS:
        assert won_by(first_legal, task) == won_by(lambda _, masks: masks.argmax(axis=1), task)
    assert len(shapes) == 1


def test_a_planner_gets_states_of_the_held_out_mixes_and_compiles_once():
    env, shapes = make(TASKS[1]), []

    @jax.jit
    def plan(states):
        shapes.append(states.record.shape)
        actions = states.action_mask.argmax(axis=1)
        return actions, env.step(states, actions).observation

    def planner(observations, masks, positions):
        states = env.state_of(positions)
        assert (states.observation == observations).all() and (states.action_mask == masks).all()
        actions, foreseen = plan(states)
        positions.step(actions)
        assert (foreseen == positions.observations()).all()
        return actions

    assert won_by(planner, TASKS[1]) == won_by(lambda _, masks: masks.argmax(axis=1), TASKS[1])
    assert len(shapes) == 1
