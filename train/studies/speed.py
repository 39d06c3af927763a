"""Steps a second, beside OpenSpiel's solitaire and the release in the same run."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import loky

from trigon_env import GAMES
from trigon_train.studies import replays
from trigon_train.studies.versions import Version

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
    "klondike_draw3, 1,024 games, useful mode, planes": _vector(
        "klondike_draw3", 200, mode="useful", observation="planes"
    )._replace(in_release=False),
    "klondike_draw3, 1,024 positions": Path(
        "positions", 200, {"game": "klondike_draw3", "games": 1024}, in_release=False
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
