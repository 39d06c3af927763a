"""Random play in every mode of the seven games and of some mixes, checked at every step."""

import itertools
from dataclasses import dataclass
from typing import cast

import numpy as np
from gymnasium.spaces import Box

from trigon_agents.baselines.simple import random_actions
from trigon_agents.evaluation.progress import progress_bar
from trigon_env.checks import seed_number, whole_number
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.modes import write_mask_of
from trigon_env.engine.state import BANKED, DRAW, NOT_SEEN, Array
from trigon_env.envs.options import MODES
from trigon_env.envs.vector import TrigonVectorEnv
from trigon_env.jit.compiler import kernel
from trigon_env.observations.compact import observation_views, positions_from
from trigon_env.rules import GAMES

DEFAULT_STEPS = 100_000_000
# Beside the seven, the rules that none of them has.
SOAKED = (
    *GAMES,
    "klondike_draw3,returns=true",
    "thumb_and_pouch,passes=100,returns=true",
    "trigon_left,visibility=known",
)
_GAMES_AT_ONCE = 512


class BrokenInvariantError(Exception):
    """A fault in the environment. The message names the invariant and the deal."""


@dataclass
class Tally:
    game: str
    mode: str
    steps: int = 0  # Those that only start the next game are left out.
    won: int = 0
    stuck: int = 0
    cut_off: int = 0


def soak(steps: int = DEFAULT_STEPS, seed: int = 0, *, progress: bool = False) -> list[Tally]:
    """Play at least `steps` random legal steps, shared evenly among the games and modes."""
    tallies = [Tally(game, mode) for game, mode in itertools.product(SOAKED, MODES)]
    share = -(-whole_number("steps", steps, 1, 10**15) // len(tallies))
    generator = np.random.default_rng(seed_number(seed))
    with progress_bar(share * len(tallies), "soaking", progress, "steps") as bar:
        for tally in tallies:
            # Few enough games that even a short run sees some of them end.
            count = min(_GAMES_AT_ONCE, 1 + share // 1000)
            games = _CheckedGames(tally, count, int(generator.integers(2**63)))
            while tally.steps < share:
                bar.update(games.step(generator))
    return tallies


class _CheckedGames:
    """One vector environment, and what its invariants need to remember of the step before."""

    def __init__(self, tally: Tally, count: int, seed: int) -> None:
        self._tally = tally
        self._env = TrigonVectorEnv(count, tally.game, mode=tally.mode)
        self._observations, self._info = self._env.reset(seed=seed)
        self._highest = cast(Box, self._env.single_observation_space).high
        self._returns = np.zeros(count)
        self._ended = np.zeros(count, np.bool_)

    def step(self, generator: np.random.Generator) -> int:
        """Returns how many games made a move."""
        before, goes_on = observation_views(self._observations).cards, ~self._ended
        actions = random_actions(self._info["action_mask"], generator)
        self._observations, rewards, terminated, truncated, self._info = self._env.step(actions)
        self._returns = np.where(goes_on, self._returns + rewards, 0)
        self._ended = terminated | truncated
        self._check_position(terminated, goes_on)
        self._check_progress(before, terminated, goes_on)
        if self._tally.mode == "useful":
            self._require("no game is cut off", ~truncated)

        moved, won = int(goes_on.sum()), int(self._info["is_success"].sum())
        self._tally.steps += moved
        self._tally.won += won
        self._tally.stuck += int(terminated.sum()) - won
        self._tally.cut_off += int((truncated & ~terminated).sum())
        return moved

    def _check_position(self, terminated: Array, goes_on: Array) -> None:
        """A rebuilt position knows no unseen card, so neither mask nor ending may need one."""
        observations, masks = self._observations, self._info["action_mask"]
        self._require("the observation is in its space", observations <= self._highest)
        positions = self._rebuilt_positions()
        expected, over = np.zeros_like(masks), np.empty_like(terminated)
        mode = self._tally.mode
        _judge(positions, MODES.index(mode), expected, over)
        only_draw = terminated if mode == "full" else over
        expected[only_draw] = np.arange(masks.shape[1]) == DRAW
        self._require("the mask is not empty", masks.any(axis=1))
        self._require("the mask follows from the observation", masks == expected)
        self._require("the ending follows from the observation", terminated == (over & goes_on))

    def _rebuilt_positions(self) -> Array:
        try:
            return positions_from(self._observations, self._env.rules)
        except ValueError as error:
            sound = np.array([self._is_a_position(row) for row in self._observations])
            raise self._failure(f"the 52 cards make a position ({error})", sound) from None

    def _is_a_position(self, observation: Array) -> bool:
        try:
            positions_from(observation[None], self._env.rules)
        except ValueError:
            return False
        return True

    def _check_progress(self, before: Array, terminated: Array, goes_on: Array) -> None:
        cards, info = observation_views(self._observations).cards, self._info
        banked, just_dealt = info["foundation"], ~goes_on[:, None, None]
        self._require("an action in the mask is legal", ~info["illegal"])
        self._require(
            "a seen card stays seen", just_dealt | (before == NOT_SEEN) | (cards != NOT_SEEN)
        )
        if not self._env.rules.returns:
            self._require(
                "a banked card stays banked", just_dealt | (before != BANKED) | (cards == BANKED)
            )
        self._require("the info counts banked cards", banked == (cards == BANKED).sum(axis=(1, 2)))
        self._require(
            "the rewards add up to the banked cards",
            ~goes_on | (np.abs(self._returns * CARDS - banked) < 1e-9),
        )
        self._require(
            "a success is an ending with 52 cards banked",
            info["is_success"] == (terminated & (banked == CARDS)),
        )

    def _require(self, invariant: str, holds: Array) -> None:
        if not holds.all():
            raise self._failure(invariant, holds)

    def _failure(self, invariant: str, holds: Array) -> BrokenInvariantError:
        deal = self._info["deal"][np.argwhere(~holds)[0, 0]]
        return BrokenInvariantError(
            f"in {self._tally.game}, {self._tally.mode} mode, deal {deal}, "
            f"it is not true that {invariant}"
        )


@kernel(entry=True)
def _judge(positions: Array, mode: int, masks: Array, over: Array) -> None:
    for row in range(len(positions)):
        over[row] = not write_mask_of(positions[row], mode, masks[row])
