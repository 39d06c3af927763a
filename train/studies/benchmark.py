"""The benchmark: steps a second beside OpenSpiel and the last release, and its other tables."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import loky

from trigon_env import GAMES, TASKS
from trigon_env.checks import counted
from trigon_train.studies import costs, replays
from trigon_train.studies.versions import Version

Table = list[list[str]]  # The first row is the heading.

_REPLAYS_A_START = 8

PEER = "OpenSpiel solitaire"
ONE_THREAD, TWO_THREADS = "trigon, 8,192 games", "trigon, 8,192 games, two threads"


class Path(NamedTuple):
    kind: str
    steps: int
    keywords: dict[str, Any]
    in_release: bool = True

    def request(self, scale: float) -> str:
        return json.dumps([self.kind, {"steps": max(int(self.steps * scale), 2), **self.keywords}])


class Rates(NamedTuple):
    now: float
    release: float | None


def _vector(game: str, steps: int, games: int = 1024, **keywords: Any) -> Path:
    return Path("vector", steps, {"game": game, "games": games, **keywords})


_PEER_PATH = {PEER: Path("open_spiel", 30_000, {}, in_release=False)}
BATCHES = {
    **_PEER_PATH,
    **{f"{game}, 1,024 games": _vector(game, 1000) for game in GAMES},
    "trigon, 1,024 games, decisions mode": _vector("trigon", 200, mode="decisions"),
    "trigon, 1,024 games, onward mode, planes": _vector(
        "trigon", 300, mode="onward", observation="planes"
    )._replace(in_release=False),
    "klondike_draw3, 1,024 games, useful mode, planes": _vector(
        "klondike_draw3", 200, mode="useful", observation="planes"
    ),
    "klondike_draw3, 1,024 positions": Path(
        "positions", 200, {"game": "klondike_draw3", "games": 1024}
    ),
}
TASK_PATHS = {
    **_PEER_PATH,
    **{task: Path("task", 300, {"task": task, "games": 1024}, in_release=False) for task in TASKS},
    "klondike_draw3, expert.values": Path(
        "values", 10, {"game": "klondike_draw3", "games": 1024}, in_release=False
    ),
}
OTHERS = {
    **_PEER_PATH,
    **{f"{game}, one game": Path("single", 30_000, {"game": game}) for game in GAMES},
    "trigon solver, deals": Path("solver", 200_000, {}),
    "CartPole, 1,024 games": Path("cart_pole", 1000, {}, in_release=False),
    "bare copy of the outputs, 1,024 games": Path("bare_copy", 5000, {}, in_release=False),
}
THREADS = {
    **_PEER_PATH,
    ONE_THREAD: _vector("trigon", 300, 8192),
    TWO_THREADS: _vector("trigon", 300, 8192, threads=2),
}


def step_rates(
    paths: dict[str, Path], scale: float, rounds: int, release: Version | None
) -> dict[str, Rates]:
    """The best of several rounds. The paths take turns, so a slow spell hits them alike."""
    now = dict.fromkeys(paths, 0.0)
    before: dict[str, float] = {}
    with ExitStack() as stack:
        ask_release = stack.enter_context(_replaying(release)) if release else None
        for _ in range(rounds):
            for name, path in paths.items():
                now[name] = max(now[name], replays.rate_of(path.request(scale)))
                if ask_release and path.in_release:
                    before[name] = max(before.get(name, 0), ask_release(path.request(scale)))
    return {name: Rates(now[name], before.get(name)) for name in paths}


@contextmanager
def _replaying(version: Version) -> Iterator[Callable[[str], float]]:
    """`replays.rate_of`, in a process that runs another version."""
    with subprocess.Popen(
        version.python(replays.__file__),
        env=version.variables(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def rate_of(request: str) -> float:
            assert process.stdin and process.stdout
            print(request, file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise ChildProcessError(f"the release failed to run {request}")
            return float(answer)

        yield rate_of


@contextmanager
def busy_cores() -> Iterator[None]:
    # Each also ends by itself once this process has gone.
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(loky.cpu_count())]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


class Benchmark:
    """Each public method is a part of `trigon study benchmark`."""

    def __init__(self, release: Version | None, quick: bool, replays: int | None = None) -> None:
        self._release, self._quick = release, quick
        self._versions = [Version(), release] if release else [Version()]
        self._scale, self._rounds = (0.01, 1) if quick else (1.0, 5)
        # A replay is short, and with fewer rounds only some paths meet a shared host's fast spells.
        self._replays = replays or (1 if quick else 20)

    def batches(self) -> Table:
        return self._rates_table(self._rates(BATCHES))

    def tasks(self) -> Table:
        return self._rates_table(self._rates(TASK_PATHS))

    def others(self) -> Table:
        return self._rates_table(self._rates(OTHERS))

    def threads(self) -> Table:
        rates = self._rates(THREADS)
        pair = {name: THREADS[name] for name in (ONE_THREAD, TWO_THREADS)}
        with busy_cores():
            busy = step_rates(pair, self._scale, self._replays, None)
        return self._rates_table(rates | {f"{name}, every core busy": busy[name] for name in pair})

    def start(self) -> Table:
        # The versions take turns, so a slow spell hits them alike.
        turns = [
            [costs.start_up(version, 1 if self._quick else 2) for version in self._versions]
            for _ in range(-(-self._replays // _REPLAYS_A_START))
        ]
        by_version = list(zip(*turns, strict=True))
        empty = [min(start.empty_cache for start in starts) for starts in by_version]
        warm = [min(start.warm_cache for start in starts) for starts in by_version]
        return [
            self._heading("Import and first step"),
            _seconds_row("Empty cache", empty),
            _seconds_row("Warm cache", warm),
        ]

    def train(self) -> Table:
        config = "smoke" if self._quick else "trigon"
        # A run's own 100,000 deals give its share only to about half a point.
        deals = int(2_000_000 * self._scale)
        runs = [costs.first_run(version, config, deals) for version in self._versions]
        shares = [f"{run.share_of_winnable:.2%}" for run in runs]
        return [
            self._heading(f"`trigon train {config}`"),
            _seconds_row("Empty cache, to its last line", [run.seconds for run in runs]),
            [f"Share of winnable, on {counted(deals, 'test deal')}", *shares],
        ]

    def ppo(self) -> Table:
        share = costs.environment_share(self._rounds)
        return [["`trigon train trigon`", "Time"], ["Environment and adapter", f"{share:.1%}"]]

    def evaluate(self) -> Table:
        return costs.own_loop_rows(self._scale, min(self._rounds, 3))

    def deals(self) -> Table:
        table = [["Command", "Seconds", "Peak MB, all processes"]]
        for words in (["solve"], ["eval", "heuristic"]):
            costs.command_cost(*words, "--deals", "100")  # Fills the cache of kernels.
            for deals in (10**6, 10**7):
                arguments = [*words, "--deals", str(int(deals * self._scale))]
                seconds, peak = costs.command_cost(*arguments)
                command = f"`trigon {' '.join(arguments)}`"
                table.append([command, f"{seconds:.1f}", f"{peak / 1e6:.0f}"])
        return table

    def _rates(self, paths: dict[str, Path]) -> dict[str, Rates]:
        return step_rates(paths, self._scale, self._replays, self._release)

    def _rates_table(self, rates: dict[str, Rates]) -> Table:
        peer = rates[PEER].now
        table = [["Path", "Steps a second", "Times OpenSpiel", "Times the release"]]
        for name, (now, before) in rates.items():
            then = f"{now / before:.2f}" if before else ""
            table.append([name, f"{now:,.0f}", f"{now / peer:.1f}", then])
        in_release = any(rate.release for rate in rates.values())
        return table if in_release else [row[:-1] for row in table]

    def _heading(self, title: str) -> list[str]:
        return [title, "Now", "The release", "Ratio"] if self._release else [title, "Result"]


def _seconds_row(name: str, seconds: Sequence[float]) -> list[str]:
    ratio = [f"{seconds[0] / before:.2f}" for before in seconds[1:]]
    return [name, *(f"{each:.1f} s" for each in seconds), *ratio]
