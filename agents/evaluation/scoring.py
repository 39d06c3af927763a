"""Playing the tasks for a score."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from trigon_agents.evaluation.batches import Player, play_all
from trigon_agents.evaluation.comparison import File, solved
from trigon_agents.evaluation.entrants import Entrant, entrants_of
from trigon_agents.evaluation.journal import Journal
from trigon_agents.evaluation.progress import following
from trigon_agents.evaluation.tracks import track_of
from trigon_agents.evaluation.workers import Workers
from trigon_agents.games import Game
from trigon_agents.names import LABEL, split_name
from trigon_agents.policies.users_policy import UsersPolicy
from trigon_agents.results import scale
from trigon_agents.results.deals import Deals
from trigon_agents.results.files import as_json, published_on_tasks
from trigon_agents.results.record import TRACKS, Record, Result, Track
from trigon_agents.results.score_tables import beside_published
from trigon_agents.results.scores import (
    MAX_DEALS,
    MAX_SEEDS,
    SCORED_SPLITS,
    UNNAMED,
    Curve,
    Score,
    Split,
    score_of,
)
from trigon_agents.stored import first_fault
from trigon_env.checks import brief, counted, one_of, seed_number, whole_number
from trigon_env.envs.tasks import TASKS
from trigon_env.files.atomic import atomic_file
from trigon_env.files.overwriting import require_safe_outputs
from trigon_env.solver.verdicts import DEFAULT_BUDGET, WON


class Entry(NamedTuple):
    """One seed for one task."""

    game: Game
    entrant: Entrant
    curve: Curve


def score(
    policies: Any,
    deals: int = scale.SHIPPED_DEALS,
    split: Split = "test",
    *,
    name: str | None = None,
    track: Track | None = None,
    steps: int | None = None,
    uses: str | None = None,
    curves: Mapping[str, Sequence[Any]] | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    save: File | None = None,
    chart: File | None = None,
) -> Score:
    """Play the tasks, and score each from 0 for random play to 1 for every winnable deal.

    `policies` is a `policy(observations, masks)`, an agent or an agent's name, or a list of them
    with one for each seed; or a dict that gives such for each task to be played. `track` is
    "sample", "planning" or by default "open"; `steps` the most that a seed trained for on a task;
    and `uses` a line on what else it used. `curves` gives a task one list of `[steps, win_rate]`
    for each seed. `save` writes the result for `trigon score`, and `chart` draws its curves.
    """
    entries = _with_curves(entries_of(policies), curves or {})
    inputs = [file for entry in entries for file in entry.entrant.files()]
    require_safe_outputs({"save": save, "chart": chart}, inputs)
    scorer = Scorer(deals, split, seed, Workers(workers, cluster))
    label, named = label_of(policies) if name is None else (name, True)
    with writing(save, chart) as results:
        results.append(
            scorer.play(Result(label, [], named, steps=steps, uses=uses), entries, track)
        )
    return score_of(results[0])


@contextmanager
def writing(save: File | None, chart: File | None) -> Iterator[list[Result]]:
    """Gives a list for the results. The files are opened first, so a wrong path costs no games."""
    results: list[Result] = []
    with atomic_file(os.fspath(chart)) if chart else nullcontext() as picture:
        with atomic_file(os.fspath(save)) if save else nullcontext() as saved:
            yield results
            if saved:
                saved.write(as_json([*map(score_of, results)]).encode())
        if picture:
            from trigon_agents.results.charts import curves_chart  # Matplotlib is slow to import.

            shown = [*results, *beside_published(results, published_on_tasks())]
            curves_chart([*map(score_of, shown)]).savefig(picture, format="png", dpi=110)


def label_of(policies: Any) -> tuple[str, bool]:
    """What to call them, and whether the user has given that name."""
    if not isinstance(policies, str | os.PathLike):
        return UNNAMED, False
    label = split_name(policies)[1].get(LABEL)
    return label or os.fspath(policies), bool(label)


def entries_of(policies: Any, tasks: Sequence[str] = TASKS) -> list[Entry]:
    """`tasks` are for policies that are not given by task."""
    if isinstance(policies, Mapping):
        if not policies:
            raise ValueError("give a policy for at least one task")
        return [
            Entry(Game(one_of("task", task, TASKS)), entrant, [])
            for task, given in policies.items()
            for entrant in _seeds_in(given)
        ]
    entries = []
    for entrant in _seeds_in(policies):
        if not (games := [game for game in map(Game, tasks) if _can_play(entrant, game)]):
            raise ValueError(
                f"{entrant.name} plays only {getattr(entrant.own_game(), 'name', '')}, which is "
                "the game of none of the tasks asked for: use trigon eval"
            )
        entries += [Entry(game, replace(entrant, transfers=True), []) for game in games]
    return without_visitors(entries)


def without_visitors(entries: list[Entry]) -> list[Entry]:
    """A run of Mixes can play every task, but is no seed of one that has runs of its own."""
    homes = [entry.entrant.policy and entry.entrant.policy.task for entry in entries]
    served = {home for home, entry in zip(homes, entries, strict=True) if home == entry.game.task}
    return [
        entry
        for home, entry in zip(homes, entries, strict=True)
        if home in (None, entry.game.task) or entry.game.task not in served
    ]


@dataclass(frozen=True)
class Scorer:
    count: int
    split: Split
    seed: int
    workers: Workers
    journal: Journal = field(default_factory=Journal)
    progress: bool = False

    @property
    def deals(self) -> Deals:
        count = whole_number("the number of deals", self.count, 1, MAX_DEALS)
        return Deals.chosen(count, split=one_of("split for a score", self.split, SCORED_SPLITS))

    def play(self, about: Result, entries: Sequence[Entry], track: Track | None) -> Result:
        """`about` with its records, and with its track once that has been checked."""
        deals, seed = self.deals, seed_number(self.seed)
        steps = _checked_steps(about, entries, track)
        players = [Player(entry.entrant, entry.game, deals, seed) for entry in entries]
        track, records = track_of(players, track, steps), {}
        # Objects stay in this process unless others were asked for.
        sends = bool(self.workers.cluster or (self.workers.count or 1) > 1)
        with (
            self.workers.pool() as pool,
            following(len(players) * deals.count, "scoring", self.progress, "games") as ended,
        ):
            for at, games in play_all(
                players, deals, pool, self.journal, ended, sends_objects=sends
            ):
                record = Record.of(entries[at].game, deals.first, games.won)
                illegal = int(games.illegal.sum())
                records[at] = replace(record, illegal_games=illegal, curve=entries[at].curve)
        in_order = [records[at] for at in range(len(entries))]
        return self.scaled(replace(about, records=in_order, track=track, steps=steps))

    def scaled(self, result: Result) -> Result:
        """With the figures of its deals that are not shipped."""
        deals = result.records[0].deals[scale.SHIPPED_DEALS :]
        scales = {
            game.name: self.measure_scale(game, Deals(deals.start, len(deals)))
            for game, seeds in result.by_game().items()
            if deals and game.name not in result.scales and seeds[0].bits is not None
        }
        return replace(result, scales=result.scales | scales)

    def measure_scale(self, game: Game, deals: Deals) -> bytes:
        plays = range(scale.RANDOM_PLAYS)
        players = [Player(Entrant.named("random"), game, deals, seed) for seed in plays]
        with (
            self.workers.pool() as pool,
            following((len(plays) + 1) * deals.count, "scaling", self.progress, "games") as ended,
        ):
            played = play_all(players, deals, pool, self.journal, ended)
            wins = np.sum([games.won for _, games in played], axis=0)
            verdicts, _ = solved(game, deals, wins > 0, DEFAULT_BUDGET, pool, self.journal, ended)
        return scale.packed(wins, verdicts == WON)


def _seeds_in(given: Any) -> list[Entrant]:
    alone = [given]
    if not isinstance(given, list | tuple) or hasattr(given, "act"):
        return entrants_of(alone)
    if not 1 <= len(given) <= MAX_SEEDS:
        raise ValueError(f"a list of seeds needs from 1 to {MAX_SEEDS:,}, not {len(given):,}")
    return [entrant for each in given for entrant in _seeds_in(each)]


def _can_play(entrant: Entrant, game: Game) -> bool:
    """One that was made for a single game plays only that game's task, unless it can move."""
    agent, policy = entrant.agent, entrant.policy
    if (policy and policy.mixes) or (isinstance(agent, UsersPolicy) and agent.actions == "shared"):
        return True
    own = entrant.own_game() if agent or policy else None
    return own is None or own.mixes() == game.mixes()


def _checked_steps(about: Result, entries: Sequence[Entry], track: Track | None) -> int | None:
    """The most that the user, the runs or the curves tell of."""
    if not isinstance(about.name, str) or not about.name:
        raise TypeError(f"the name of a result must be text, not {brief(about.name)}")
    if not isinstance(about.uses, str | None):
        raise TypeError(f"uses must be a line of text, not {brief(about.uses)}")
    if track is not None:
        one_of("track", track, TRACKS)
    told = [entry.entrant.policy.steps for entry in entries if entry.entrant.policy]
    told += [int(entry.curve[-1][0]) for entry in entries if entry.curve]
    told += [] if about.steps is None else [whole_number("steps", about.steps, 0, 2**63 - 1)]
    return max((steps for steps in told if steps is not None), default=None)


def _with_curves(entries: list[Entry], curves: Mapping[str, Sequence[Any]]) -> list[Entry]:
    if not isinstance(curves, Mapping):
        raise TypeError(f"curves is a dict from a task to its curves, not {brief(curves)}")
    checked = {}
    for task, of_seeds in curves.items():
        seeds = sum(entry.game.name == task for entry in entries)
        if len(of_seeds) != seeds:
            raise ValueError(
                f"{task} has {counted(seeds, 'policy', 'policies')}, so it needs a list of "
                f"{counted(seeds, 'curve')}, not of {len(of_seeds)}"
            )
        try:
            checked[Game(task)] = iter(TypeAdapter(list[Curve]).validate_python(of_seeds))
        except ValidationError as error:
            raise ValueError(f"the curves of {task}: {first_fault(error)}") from None
    return [
        entry._replace(curve=next(checked[entry.game])) if entry.game in checked else entry
        for entry in entries
    ]
