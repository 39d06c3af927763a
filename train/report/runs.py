"""The runs that a report is about."""

import dataclasses
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.results import REFERENCE
from trigon_agents.loading import POLICY_FILE
from trigon_env.rules import Rules
from trigon_train.report.names import printable
from trigon_train.training.run_folder import CurvePoint, RunFolder, RunRecord


@dataclass(frozen=True)
class ReportedRun:
    entrant: Entrant
    record: RunRecord
    curve: list[CurvePoint]
    finished: bool

    @property
    def name(self) -> str:
        return self.entrant.name

    @property
    def row(self) -> list[str]:
        """Its name, config, mode, seed and steps."""
        settings, steps = self.record.settings, f"{self.curve[-1].steps if self.curve else 0:,}"
        if not self.finished:
            steps += f" of {settings.steps:,} (unfinished)"
        return [self.name, printable(self.record.config), settings.mode, str(settings.seed), steps]


def runs_by_game(given: Iterable[str], rivals: Collection[str]) -> list[list[ReportedRun]]:
    """Each run once, grouped by game, since only those of one game can be compared."""
    by_game: dict[Rules, list[ReportedRun]] = defaultdict(list)
    seen, taken = set(), {REFERENCE, *map(printable, rivals)}
    for path in (path for each in given for path in _runs_in(each)):
        if (place := Path(path).resolve()) in seen:
            continue
        name = printable(path)
        while name in taken:  # A folder may be named like an agent.
            name += "/"
        seen.add(place)
        taken.add(name)
        run = _read(RunFolder(path), name)
        by_game[run.record.settings.rules].append(run)
    return list(by_game.values())


def seeds_by_config(runs: Sequence[ReportedRun]) -> dict[str, list[ReportedRun]]:
    """The runs that differ only in their seed, under one name."""
    groups: dict[tuple[str, int], list[ReportedRun]] = defaultdict(list)
    met: Counter[tuple[str, int]] = Counter()
    for run in runs:
        config, seed = run.record.settings.fingerprint, run.record.seed
        groups[config, met[config, seed]].append(run)  # A copy of a run is no further seed.
        met[config, seed] += 1
    in_folder = Counter(Path(run.name).parent for run in runs)

    def name_of(seeds: list[ReportedRun]) -> str:
        if len(seeds) == 1:
            return seeds[0].name
        folder, *others = {Path(run.name).parent for run in seeds}
        if folder.name and not others and in_folder[folder] == len(seeds):
            return str(folder)
        return f"{seeds[0].name} etc."

    return {name_of(seeds): seeds for seeds in groups.values()}


def _runs_in(given: str) -> list[str]:
    """The runs at any depth of a folder, with seed-2 before seed-10; or else just `given`."""
    found, entered = [], set()
    for folder, inside, files in os.walk(given, followlinks=True):
        place = Path(folder).resolve()
        if place in entered:  # A link may lead back up.
            inside.clear()
        elif POLICY_FILE in files:
            found.append(folder if folder == given else str(Path(folder)))
            inside.clear()
        elif "run.json" in files and folder != given:
            print(f"{printable(folder)} is left out: it has no policy yet", file=sys.stderr)
        entered.add(place)
        inside[:] = sorted((name for name in inside if not name.startswith(".")), key=_by_number)
    return found or [given]


def _by_number(name: str) -> str:
    return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(20), name)


def _read(folder: RunFolder, name: str) -> ReportedRun:
    record = folder.record()
    if not folder.policy_file.is_file():
        raise ValueError(f"{folder.path} has no policy yet: go on with trigon train --resume")
    entrant = dataclasses.replace(Entrant.named(str(folder.policy_file)), name=name)
    return ReportedRun(entrant, record, folder.curve(), folder.evaluation() is not None)
