"""Agents as users write them, sound and faulty."""

import os
import signal
from collections import defaultdict
from pathlib import Path

import numpy as np

import trigon_agents
from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.entrants import entrants_of
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_env import TrigonEnv

MARKED_DEAL = 13


class Drawer:
    mode = "full"

    def act(self, observations, masks):
        return np.zeros(len(masks), int)


class Cheat(Drawer):
    def act(self, observations, masks):
        return masks.argmin(axis=1)


class Raiser(Drawer):
    def act(self, observations, masks):
        raise KeyError("oops")


class Misshapen(Drawer):
    def act(self, observations, masks):
        return masks


class First:
    mode = "decisions"

    def act(self, observations, masks):
        return masks.argmax(axis=1)


class Chatty(First):
    def act(self, observations, masks):
        print("thinking")
        return super().act(observations, masks)


class Scribbler(First):
    def act(self, observations, masks):
        actions = super().act(observations, masks)
        observations[:], masks[:] = 0, 0
        return actions


class ChoosesMasked(First):
    def act(self, observations, masks):
        return masks.argmin(axis=1)


class Fractional(First):
    def act(self, observations, masks):
        return super().act(observations, masks) + 0.5


class Ragged(First):
    def act(self, observations, masks):
        return [[0], *[[0, 1]] * len(masks)]


class Silent(First):
    def act(self, observations, masks):
        pass


def _is_marked(observations):
    opening, _ = TrigonEnv(mode="decisions").reset(options={"deal": MARKED_DEAL})
    return (observations == opening).all(axis=1)


class RaisesOnOneDeal(First):
    def act(self, observations, masks):
        if _is_marked(observations).any():
            raise RuntimeError("unlucky")
        return super().act(observations, masks)


class OutOfRangeOnOneDeal(First):
    def act(self, observations, masks):
        return np.where(_is_marked(observations), 105, super().act(observations, masks))


class MaskedOnOneDeal(First):
    def act(self, observations, masks):
        return np.where(_is_marked(observations), masks.argmin(axis=1), masks.argmax(axis=1))


class Recorder(First):
    def __init__(self, **given):
        self.given = given


class Modeless:
    def act(self, observations, masks):
        return masks.argmax(axis=1)


def needs_depth(depth):
    return Recorder(depth=depth)


def broken_factory():
    raise RuntimeError("no weights")


def kill_this_process_once(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


class KillsItsWorker:
    """The heuristic, which first kills one process that has the variable KILL_MARKER."""

    mode, games_at_once = "decisions", 50

    def act(self, observations, masks):
        if marker := os.environ.get("KILL_MARKER"):
            kill_this_process_once(marker)
        return trigon_agents.load("heuristic").act(observations, masks)


class Gambler:
    """Uses chance, so its games depend on its seed and on the other rows of its batches."""

    mode = "decisions"

    def __init__(self, seed=0, games_at_once=None):
        self.generator, self.games_at_once = np.random.default_rng(seed), games_at_once

    def act(self, observations, masks):
        return (self.generator.random(masks.shape) + masks).argmax(axis=1)


class Remembering(First):
    """Notes what it is shown in each game, and plays by the game's number."""

    def __init__(self):
        self.shown = defaultdict(list)

    def act(self, observations, masks, games):
        for game, observation in zip(games.tolist(), observations, strict=True):
            self.shown[game].append(observation.tobytes())
        last = masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        return np.where(games % 2, last, masks.argmax(axis=1))


def scoring_policy(observations, masks):
    """Any change to what it is shown changes its choices."""
    if isinstance(observations, dict):
        observations = np.hstack(
            [observations[key].reshape(len(masks), -1) for key in sorted(observations)]
        )
    flat = np.rint(np.asarray(observations, np.float64).reshape(len(masks), -1) * 8).astype(int)
    marks = flat @ np.arange(1, flat.shape[1] + 1) % 1009 + 1
    scores = marks[:, None] * np.arange(1, masks.shape[1] + 1) * 7919 % 1013
    return np.where(masks, scores, -1).argmax(axis=1)


class WithMemory:
    """Its choice depends on all that it has been shown in the game."""

    def __call__(self, observations, masks, starts):
        self.memory = np.where(starts, 0, getattr(self, "memory", 0))
        self.memory = (self.memory * 31 + scoring_policy(observations, masks) + 1) % 1009
        return (masks.cumsum(axis=1) > (self.memory % masks.sum(axis=1))[:, None]).argmax(axis=1)


def played_by_hand(policy, env, deals):
    """The cards banked on each deal, in a single environment."""
    banked = []
    for deal in deals:
        (shown, info), over, first = env.reset(options={"deal": deal}), False, True
        while not over:
            batch = (
                {k: v[None] for k, v in shown.items()} if isinstance(shown, dict) else shown[None]
            )
            masks = env.get_wrapper_attr("action_masks")()[None].astype(bool)
            (action,) = policy(batch, masks, *[np.array([first])] * isinstance(policy, WithMemory))
            shown, _, terminated, truncated, info = env.step(action)
            over, first = terminated or truncated, False
        banked.append(info["foundation"])
    return banked


def banked_by(agent, game, deals):
    """The same in an evaluation."""
    pieces, (entrant,) = [], entrants_of({"mine": agent})
    comparison = Comparison([entrant], Game.of(game), deals, solver_budget=0, reference=entrant)
    comparison.run(Workers(1), progress=False, on_piece=pieces.append)
    return pieces[0].outcomes["mine"].banked.tolist()
