"""A bound on the best win rate of Trigon with the cards hidden. docs/bound.md says why it holds."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from trigon_agents import load, playouts
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.deals import Deals
from trigon_agents.results.evaluations import REFERENCE, Evaluation
from trigon_agents.results.statistics import mean_and_interval
from trigon_agents.results.tables import points, with_interval
from trigon_env import Positions, TrigonVectorEnv, observation_views
from trigon_env.engine.card_sets import CARDS
from trigon_env.engine.state import COLUMNS, Array

GAMES_A_REGRET = 400  # Win rates need this many more deals than the bound does.
FACE_DOWN = 8  # In an endgame. With fewer, we found no deal in which seeing them helps.

_DEALS_AT_ONCE = 20
_DEALS_SEARCHED_AT_ONCE = 16_384
_TRIAL_SHARE = 16  # A trial has this many times fewer reshuffles than a close choice gets.
_CLEAR_LEAD = 3  # Standard errors.
_ORDERS_TRIED = 16  # Of an endgame's 40,320.
_ORDERS_IN_TRIAL = 100
_EXACT = "best blind play, exact"


def regrets_of_deals(deals: Deals, reshuffles: int, workers: Workers) -> Array:
    pieces, work = [], partial(_regrets_of_piece, reshuffles)
    with progress_bar(deals.count, "bounding") as bar:
        for piece in workers.map(work, deals.parts(_DEALS_AT_ONCE)):
            pieces.append(piece)
            bar.update(len(piece))
    return np.concatenate(pieces)


def _regrets_of_piece(reshuffles: int, deals: Deals) -> Array:
    return Regrets(reshuffles, np.random.default_rng(deals.first)).of(_dealt(deals))


def _dealt(deals: Deals) -> Positions:
    envs = TrigonVectorEnv(deals.count, mode="decisions")
    envs.reset(options=deals.reset_options())
    return envs.positions()


@dataclass(frozen=True)
class Regrets:
    """Estimates, never too low on average, of what the best blind play gains over `player`."""

    reshuffles: int
    chance: np.random.Generator
    player: str = REFERENCE

    def of(self, games: Positions) -> Array:
        """For each game, the largest sum of advantages along any line of Kings."""
        largest = np.zeros(len(games))  # The player's own line sums to 0.
        children, rows, _ = games.expand()
        if len(children):
            advantages = np.concatenate([self._advantages(games[row]) for row in np.unique(rows)])
            np.maximum.at(largest, rows, advantages + self.of(children))
        return largest

    def _advantages(self, game: Positions) -> Array:
        """Unbiased, since the trial that sets the number of reshuffles is then thrown away."""
        if game.masks().sum() == 1:
            return np.zeros(1)
        few = max(self.reshuffles // _TRIAL_SHARE, 1)
        trial = self._leads(game, few)
        is_close = trial.mean(axis=1) > -_CLEAR_LEAD * trial.std(axis=1) / few**0.5
        means: Array = self._leads(game, self.reshuffles if is_close.any() else few).mean(axis=1)
        return means

    def _leads(self, game: Positions, reshuffles: int) -> Array:
        """For each King and reshuffle: its playout's result, less that of the player's King."""
        worlds = game[np.zeros(reshuffles, int)]
        worlds.reshuffle(int(self.chance.integers(2**63)))
        children, _, actions = worlds.expand()
        won = playouts(children, self.player).reshape(reshuffles, -1).T.astype(np.int8)
        own = load(self.player).act(game.observations(), game.masks())
        leads: Array = won - won[actions[: len(won)] == own]
        return leads


def bounds_table(evaluation: Evaluation, regrets: Array) -> str:
    """The evaluation's agent is the lower bound."""
    agent, heuristic = evaluation["agents"][0], evaluation["reference"]
    rate, deals = heuristic["win_rate"], f"{evaluation['deals']:,}"
    rows = [[REFERENCE, deals, with_interval(rate, heuristic["interval"]), ""]]
    if lead := agent["difference"]:
        won = with_interval(agent["win_rate"], agent["interval"])
        rows.append([f"lower bound: {agent['name']}", deals, won, points(lead)])
    upper = f"{rate + regrets.mean():.2%}"
    rows.append(["upper bound", f"{len(regrets):,}", upper, _mean_in_points(regrets)])
    headers = ["Player", "Deals", "Win rate (95%)", f"Points over {REFERENCE} (95%)"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _mean_in_points(values: Array) -> str:
    mean, (low, high) = mean_and_interval((100 * values).tolist())
    return f"{mean:+.3f} ({low:+.3f} to {high:+.3f})"


class Endgame(NamedTuple):
    games: Positions  # One for each order of the face-down cards.
    best: float  # The share of them that the best blind play wins.


def endgames_table(count: int, reshuffles: int) -> str:
    """The bound beside exact values. It must never be significantly below them."""
    chance, shares = np.random.default_rng(0), defaultdict(list)
    for games, best in itertools.islice(endgames(), count):
        tried = games[chance.choice(len(games), _ORDERS_TRIED, replace=False)]
        shares[_EXACT].append(best)
        shares["solver"].append(games.solve().mean())
        for player in ("greedy", REFERENCE):
            shares[player].append(won := playouts(games, player).mean())
            regret = Regrets(reshuffles, chance, player).of(tried).mean()
            shares[f"upper bound from {player}"].append(won + regret)
    rows = [
        [name, f"{np.mean(each):.2%}", _mean_in_points(np.subtract(each, shares[_EXACT]))]
        for name, each in shares.items()
    ]
    rows[0][-1] = ""
    headers = [f"{count} endgames, {FACE_DOWN} cards face down", "Won", "Points over exact (95%)"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def endgames() -> Iterator[Endgame]:
    """First choices with few cards face down, where a quick trial shows that the choice is hard."""
    orders = np.array(list(itertools.permutations(range(FACE_DOWN))))
    trial = np.random.default_rng(0).choice(orders, _ORDERS_IN_TRIAL)
    for first in itertools.count(0, _DEALS_SEARCHED_AT_ONCE):
        dealt = _dealt(Deals(first, _DEALS_SEARCHED_AT_ONCE))
        few_hidden = observation_views(dealt.observations()).face_down.sum(axis=1) == FACE_DOWN
        for row in np.flatnonzero(few_hidden & (dealt.masks().sum(axis=1) > 1)):
            some = _in_orders(dealt[row], trial)
            if playouts(some).sum() < some.solve().sum():
                games = _in_orders(dealt[row], orders)
                yield Endgame(games, _best_play(games, np.zeros(len(games), np.int64)).mean())


def _best_play(batch: Positions, histories: Array) -> Array:
    """Which games the best blind player wins: those that have looked alike get the same action.

    `histories` is the same for games that looked alike at every earlier choice.
    """
    best: Array = batch.foundation() == CARDS
    most_wins = np.zeros(len(batch))
    if batch.over().all():
        return best
    seen = np.hstack([histories[:, None].view(np.uint8), batch.observations()])
    _, alike = np.unique(seen.view(f"V{seen.shape[1]}").ravel(), return_inverse=True)
    children, rows, actions = batch.expand()
    for action in np.unique(actions):
        taken, won = actions == action, np.zeros(len(batch), np.bool_)
        won[rows[taken]] = _best_play(children[taken], alike[rows[taken]])
        wins = np.bincount(alike, won)[alike]
        best, most_wins = np.where(wins > most_wins, won, best), np.maximum(wins, most_wins)
    return best


def _in_orders(game: Positions, orders: Array) -> Positions:
    face_down = observation_views(game.observations()).face_down[0]
    columns, indexes = np.tril_indices(COLUMNS)  # Of each dealt card, in the deck's order.
    places = np.flatnonzero(indexes < face_down[columns])
    games = game[np.zeros(len(orders), int)]
    decks = games.in_play.true_positions["deck"]
    decks[:, places] = decks[0, places][orders]
    return games
