"""The runs that a report is about."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.evaluation.results import REFERENCE
from trigon_agents.loading import run_folders
from trigon_env.rules import Rules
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


def runs_by_game(given: Iterable[str], rivals: Collection[str]) -> list[list[ReportedRun]]:
    """Each run once, grouped by game, since only those of one game can be compared."""
    by_game: dict[Rules, list[ReportedRun]] = defaultdict(list)
    seen, taken = set(), {REFERENCE, *map(printable, rivals)}
    for path in (path for each in given for path in run_folders(each)):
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


def printable(text: str) -> str:
    """A file name may hold control codes and undecodable bytes, which HTML and SVG may not."""
    return "".join(
        "\ufffd" if character < " " or "\ud800" <= character <= "\udfff" else character
        for character in text
    )


def _read(folder: RunFolder, name: str) -> ReportedRun:
    record = folder.record()
    if not folder.policy_file.is_file():
        raise ValueError(f"{folder.path} has no policy yet: go on with trigon train --resume")
    entrant = dataclasses.replace(Entrant.named(str(folder.policy_file)), name=name)
    return ReportedRun(entrant, record, folder.curve(), folder.evaluation() is not None)
