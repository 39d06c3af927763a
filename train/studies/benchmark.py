"""The benchmark's tables: steps a second beside OpenSpiel, and what whole programs cost."""

import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import ExitStack
from functools import cache, partial
from statistics import geometric_mean
from typing import Any, TypeVar

import loky

from trigon_env import GAMES, TASKS
from trigon_env.checks import counted
from trigon_train.studies import costs, replays
from trigon_train.studies.replays import Replay

Table = list[list[str]]  # The first row is the heading.
Name = TypeVar("Name", bound=Hashable)

PEER = "OpenSpiel solitaire"
_DRAW_3 = "Patience/KlondikeDraw3-v0"
_TASK_COLUMNS = (("float32", 1024, 200), ("uint8", 1024, 200), ("uint8", 16_384, 100))
_ROUNDS_A_START = 4


def best_rates(
    paths: Mapping[Name, Replay], rounds: int, clock: Callable[[], float] = time.process_time
) -> dict[Name, float]:
    """Steps a second, in the best round. The paths take turns, so a slow spell hits them alike."""
    rates = dict.fromkeys(paths, 0.0)
    for _ in range(rounds):
        for name, replay in paths.items():
            start = clock()
            rates[name] = max(rates[name], replay() / (clock() - start))
    return rates


class Benchmark:
    """Each public method is a part of `trigon study benchmark`."""

    def __init__(self, quick: bool, rounds: int) -> None:
        self._quick, self._rounds, self._scale = quick, rounds, 0.01 if quick else 1.0

    def batches(self) -> Table:
        def vector(game: str, steps: int, **keywords: Any) -> Replay:
            return replays.vector(game, 1024, self._scaled(steps), **keywords)

        return self._beside_open_spiel(
            {
                PEER: self._open_spiel(),
                **{f"{game}, 1,024 games": vector(game, 1000) for game in GAMES},
                "trigon, 1,024 games, decisions mode": vector("trigon", 200, mode="decisions"),
                "klondike_draw3, 1,024 positions": replays.positions(
                    "klondike_draw3", 1024, self._scaled(200)
                ),
                "klondike_draw3, expert.values": replays.values(
                    "klondike_draw3", 1024, self._scaled(10)
                ),
            }
        )

    def tasks(self) -> Table:
        paths: dict[Hashable, Replay] = {PEER: self._open_spiel()}
        for dtype, games, steps in _TASK_COLUMNS:
            for task in TASKS:
                paths[task, dtype, games] = replays.vector(
                    task, games, self._scaled(steps), dtype=dtype
                )
        rates = best_rates(paths, self._rounds)
        return _by_task(
            f"Times OpenSpiel's {rates[PEER]:,.0f}",
            {
                f"{dtype}, {games:,} games": [
                    rates[task, dtype, games] / rates[PEER] for task in TASKS
                ]
                for dtype, games, _ in _TASK_COLUMNS
            },
            digits=1,
        )

    def scan(self) -> Table:
        dtypes, ways = ("float32", "uint8"), (replays.jax_scan, replays.vector)
        paths = {
            (way, task, dtype): way(task, 1024, self._scaled(200), dtype=dtype)
            for task in TASKS
            for dtype in dtypes
            for way in ways
        }
        rates = best_rates(paths, self._rounds)
        columns = {
            dtype: [rates[ways[0], task, dtype] / rates[ways[1], task, dtype] for task in TASKS]
            for dtype in dtypes
        }
        return _by_task("JAX's scan over make_vec, 1,024 games", columns, digits=2)

    def others(self) -> Table:
        return self._beside_open_spiel(
            {
                PEER: self._open_spiel(),
                **{
                    f"{game}, one game": replays.single(game, self._scaled(30_000))
                    for game in GAMES
                },
                "trigon solver, deals": replays.solver(self._scaled(200_000)),
                "CartPole, 1,024 games": replays.cart_pole(1024, self._scaled(1000)),
                f"{_DRAW_3} in JAX's scan, uint8, 1,024 games": replays.jax_scan(
                    _DRAW_3, 1024, self._scaled(200), dtype="uint8"
                ),
                "pgx's 2048 in JAX's scan, 1,024 games (unlike work)": replays.pgx_2048(
                    1024, self._scaled(50)
                ),
            }
        )

    def threads(self) -> Table:
        table = [["Work", "Games", "One thread, steps a second", "Two threads", "Two processes"]]
        with ExitStack() as stack:
            workers = [stack.enter_context(loky.ProcessPoolExecutor(1)) for _ in range(2)]
            for game, keywords in (("trigon", {}), (_DRAW_3, {"dtype": "uint8"})):
                for games in (1024, 8192):
                    steps = self._scaled(2**20 // games)
                    halves = partial(_on_each, workers, game, games // 2, steps, **keywords)
                    halves()  # Each worker records its play.
                    paths = {
                        n: replays.vector(game, games, steps, threads=n, **keywords) for n in (1, 2)
                    }
                    one, *others = best_rates(
                        paths | {0: halves}, self._rounds, time.perf_counter
                    ).values()
                    ratios = [f"{rate / one:.2f}" for rate in others]
                    table.append(
                        [
                            ", ".join([game, *keywords.values()]),
                            f"{games:,}",
                            f"{one:,.0f}",
                            *ratios,
                        ]
                    )
        return table

    def start(self) -> Table:
        starts = [costs.start_up(2) for _ in range(-(-self._rounds // _ROUNDS_A_START))]
        empty, warm = (f"{min(seconds):.1f}" for seconds in zip(*starts, strict=True))
        return [["Import and first step", "Seconds"], ["Empty cache", empty], ["Warm cache", warm]]

    def train(self) -> Table:
        # A run's own 100,000 deals give its share only to about half a point.
        config, deals = "smoke" if self._quick else "trigon", self._scaled(2_000_000)
        seconds, share = costs.first_run(config, deals)
        return [
            [f"`trigon train {config}`", "Result"],
            ["Empty cache, to its last line", f"{seconds:.1f} s"],
            [f"Share of winnable, on {counted(deals, 'test deal')}", f"{share:.2%}"],
        ]

    def ppo(self) -> Table:
        share = costs.environment_share(min(self._rounds, 5))
        return [["`trigon train trigon`", "Time"], ["Environment and adapter", f"{share:.1%}"]]

    def evaluate(self) -> Table:
        return costs.own_loop_rows(self._scale, min(self._rounds, 3))

    def deals(self) -> Table:
        table = [["Command", "Seconds", "Peak MB, all processes"]]
        for words in (["solve"], ["eval", "heuristic"]):
            costs.command_cost(*words, "--deals", "100")  # Fills the cache of kernels.
            for deals in (10**6, 10**7):
                arguments = [*words, "--deals", str(self._scaled(deals))]
                seconds, peak = costs.command_cost(*arguments)
                command = f"`trigon {' '.join(arguments)}`"
                table.append([command, f"{seconds:.1f}", f"{peak / 1e6:.0f}"])
        return table

    def _scaled(self, count: int) -> int:
        return max(int(count * self._scale), 2)

    def _open_spiel(self) -> Replay:
        return replays.open_spiel(self._scaled(30_000))

    def _beside_open_spiel(self, paths: dict[str, Replay]) -> Table:
        rates = best_rates(paths, self._rounds)
        rows = [[name, f"{rate:,.0f}", f"{rate / rates[PEER]:.1f}"] for name, rate in rates.items()]
        return [["Path", "Steps a second", "Times OpenSpiel"], *rows]


def _by_task(title: str, columns: dict[str, list[float]], digits: int) -> Table:
    rows = {
        task: [column[place] for column in columns.values()] for place, task in enumerate(TASKS)
    }
    rows["Geometric mean"] = [*map(geometric_mean, columns.values())]
    rows["Slowest"] = [*map(min, columns.values())]
    cells = [[name, *(f"{ratio:.{digits}f}" for ratio in row)] for name, row in rows.items()]
    return [[title, *columns], *cells]


def _on_each(workers: list[Any], *arguments: Any, **keywords: Any) -> int:
    """Each process plays on by itself, as it would with a learner of its own."""
    futures = [worker.submit(_replay_vector, *arguments, **keywords) for worker in workers]
    return sum(future.result() for future in futures)


_recorded_vector = cache(replays.vector)


def _replay_vector(*arguments: Any, **keywords: Any) -> int:
    return _recorded_vector(*arguments, **keywords)()
