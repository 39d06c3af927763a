"""The runs that a report is about."""

import dataclasses
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.names import BUILT_IN, LABEL, split_name
from trigon_train.report.names import printable
from trigon_train.training.run_folder import CurvePoint, RunFolder, RunRecord
from trigon_train.training.stored_settings import fingerprint


@dataclass(frozen=True)
class ReportedRun:
    entrant: Entrant
    record: RunRecord
    curve: list[CurvePoint]
    baselines: dict[str, float]
    finished: bool

    @property
    def name(self) -> str:
        return self.entrant.name

    @property
    def row(self) -> list[str]:
        """Its name, config, mode, seed and steps."""
        settings = self.record.settings
        steps = f"{self.curve[-1].steps:,}" if self.curve else "unknown"
        if not self.finished:
            steps += f" of {settings.steps:,} (unfinished)"
        return [self.name, printable(self.record.config), settings.mode, str(settings.seed), steps]


def runs_in(name: str) -> list[ReportedRun]:
    """The runs at any depth of a folder, whose name may have an agent's keywords after it."""
    top, keywords = split_name(name)
    label = keywords.pop(LABEL, None)
    runs = []
    for path in _run_folders(top):
        folder = RunFolder(path)
        if not folder.policy_file.is_file():
            if path == top:
                raise ValueError(f"{path} has no policy yet: go on with trigon train --resume")
            print(f"{printable(path)} is left out: it has no policy yet", file=sys.stderr)
            continue
        called = path + name.removeprefix(top)
        if label:
            called = str(label / Path(path).relative_to(top))
        if called in BUILT_IN:
            called += "/"  # The folder is not the agent that it is named like.
        entrant = Entrant.named(str(folder.policy_file), **keywords)
        entrant = dataclasses.replace(entrant, name=called)
        finished = folder.evaluation() is not None
        if not (curve := folder.curve()):
            missing = printable(str(folder.curve_file))
            print(f"{missing} is missing, so that run has no learning curve", file=sys.stderr)
        runs.append(ReportedRun(entrant, folder.record(), curve, folder.baselines(), finished))
    return runs


def seeds_by_config(runs: Sequence[ReportedRun]) -> dict[str, list[ReportedRun]]:
    """The runs that differ only in their seed, under one name."""
    groups: dict[tuple[str, int], list[ReportedRun]] = defaultdict(list)
    met: Counter[tuple[str, int]] = Counter()
    for run in runs:
        config, seed = fingerprint(run.record.settings), run.record.seed
        groups[config, met[config, seed]].append(run)  # A copy of a run is no further seed.
        met[config, seed] += 1
    in_folder = Counter(Path(run.name).parent for run in runs)

    def name_of(seeds: list[ReportedRun]) -> str:
        if len(seeds) == 1:
            return seeds[0].name
        folder, *others = {Path(run.name).parent for run in seeds}
        if folder.name and not others and in_folder[folder] == len(seeds):
            return str(folder)
        return " + ".join(run.name for run in seeds)

    return {name_of(seeds): seeds for seeds in groups.values()}


def _run_folders(top: str) -> Iterator[str]:
    """In the order of their names, with seed-2 before seed-10."""
    entered = set()
    for folder, inside, _ in os.walk(top, followlinks=True):
        place = Path(folder).resolve()
        if place in entered:  # A link may lead back up.
            inside.clear()
        elif RunFolder(folder).record_file.exists():
            inside.clear()
            yield folder if folder == top else str(Path(folder))
        entered.add(place)
        inside[:] = sorted((name for name in inside if not name.startswith(".")), key=_by_number)


def _by_number(name: str) -> str:
    return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(20), name)
