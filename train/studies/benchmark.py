"""The benchmark's parts. Each gives a table, whose first row is its heading."""

from collections.abc import Sequence

from trigon_train.studies import costs, speed
from trigon_train.studies.versions import Version

Table = list[list[str]]


class Benchmark:
    def __init__(self, release: Version | None, quick: bool) -> None:
        self._release, self._quick = release, quick
        self._versions = [Version(), release] if release else [Version()]
        self._scale, self._rounds = (0.01, 1) if quick else (1.0, 5)
        # A replay is short, and with fewer rounds only some paths meet a shared host's fast spells.
        self._replays = 1 if quick else 20

    def batches(self) -> Table:
        return self._rates_table(self._rates(speed.BATCHES))

    def others(self) -> Table:
        return self._rates_table(self._rates(speed.OTHERS))

    def threads(self) -> Table:
        rates = self._rates(speed.THREADS)
        pair = {name: speed.THREADS[name] for name in (speed.ONE_THREAD, speed.TWO_THREADS)}
        with speed.busy_cores():
            busy = speed.step_rates(pair, self._scale, self._replays, None)
        return self._rates_table(rates | {f"{name}, every core busy": busy[name] for name in pair})

    def start(self) -> Table:
        # The versions take turns, so a slow spell hits them alike.
        turns = [
            [costs.start_up(version, 1 if self._quick else 2) for version in self._versions]
            for _ in range(1 if self._quick else 4)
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
        config = "smoke" if self._quick else "default"
        # A run's own 100,000 deals give its share only to about half a point.
        deals = int(2_000_000 * self._scale)
        runs = [costs.first_run(version, config, deals) for version in self._versions]
        shares = [f"{run.share_of_winnable:.2%}" for run in runs]
        return [
            self._heading(f"`trigon train {config}`"),
            _seconds_row("Empty cache, to its last line", [run.seconds for run in runs]),
            [f"Share of winnable, on {deals:,} test deals", *shares],
        ]

    def ppo(self) -> Table:
        share = costs.environment_share(self._rounds)
        return [["`trigon train full`", "Time"], ["Environment and adapter", f"{share:.1%}"]]

    def evaluate(self) -> Table:
        from trigon_train.studies.own_loop import own_loop_rows  # Needs torch.

        return own_loop_rows(self._scale, min(self._rounds, 3))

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

    def _rates(self, paths: dict[str, speed.Path]) -> dict[str, speed.Rates]:
        return speed.step_rates(paths, self._scale, self._replays, self._release)

    def _rates_table(self, rates: dict[str, speed.Rates]) -> Table:
        peer = rates[speed.PEER].now
        table = [["Path", "Steps a second", "Times OpenSpiel", "The same in 0.1"]]
        for name, (now, before) in rates.items():
            then = f"{before / peer:.1f}" if before else ""
            table.append([name, f"{now:,.0f}", f"{now / peer:.1f}", then])
        return table if self._release else [row[:-1] for row in table]

    def _heading(self, title: str) -> list[str]:
        return [title, "Now", "In 0.1", "Now over 0.1"] if self._release else [title, "Result"]


def _seconds_row(name: str, seconds: Sequence[float]) -> list[str]:
    ratio = [f"{seconds[0] / before:.2f}" for before in seconds[1:]]
    return [name, *(f"{each:.1f} s" for each in seconds), *ratio]
