"""Which deals an agent won, and the compact file that `trigon eval --save` keeps them in."""

import base64
import dataclasses
import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.results import Played
from trigon_agents.names import split_name
from trigon_agents.stored import first_fault
from trigon_env.engine.state import Array
from trigon_env.formats.layouts import LAST_DEAL
from trigon_env.rules import Rules, get_rules

FORMAT_VERSION = 1
PUBLISHED = Path(__file__).parent / "published"


@dataclass(frozen=True, eq=False)
class Wins:
    agent: str
    source: str  # For messages, and to tell agents of one name apart.
    rules: Rules
    layouts: str  # As `layouts_mark` gives it.
    first: int
    won: Array
    seconds: float | None = None  # Of CPU time, for one game.

    @property
    def deals(self) -> range:
        return range(self.first, self.first + len(self.won))

    @property
    def deals_text(self) -> str:
        return f"{'layouts' if self.layouts else 'deals'} {self.first:,} to {self.deals[-1]:,}"

    def on(self, deals: range) -> "Wins":
        if deals[0] not in self.deals or deals[-1] not in self.deals:
            raise ValueError(
                f"{self.source} has {self.agent} on {self.deals_text}, not on all of {deals[0]:,} "
                f"to {deals[-1]:,}: choose those that it has with --first and --deals"
            )
        won = self.won[deals.start - self.first : deals.stop - self.first]
        return dataclasses.replace(self, first=deals.start, won=won)


def layouts_mark(deals: Deals) -> str:
    """Empty for numbered deals. It begins with a word, or a spreadsheet might read a number."""
    if deals.given is None:
        return ""
    return f"file-{hashlib.sha256(deals.given.astype(np.int8).tobytes()).hexdigest()[:16]}"


class _SavedAgent(BaseModel):
    model_config = ConfigDict(strict=True)

    name: str = Field(min_length=1)
    wins: int
    cpu_seconds: float = Field(ge=0, allow_inf_nan=False)
    won: str  # Base64 of one bit a deal, the first deal in the highest bit.


class _Saved(BaseModel):
    model_config = ConfigDict(strict=True)

    format: int = Field(ge=1)
    game: str
    layouts: str
    first: int = Field(ge=0, le=LAST_DEAL)
    deals: int = Field(ge=1)
    seed: int
    agents: list[_SavedAgent] = Field(min_length=1)


class WinsRecorder:
    def __init__(self, rules: Rules, deals: Deals, seed: int) -> None:
        self._rules, self._deals, self._seed = rules, deals, seed
        self._won: dict[str, list[Array]] = defaultdict(list)
        self._seconds: dict[str, float] = defaultdict(float)

    def add(self, played: Played) -> None:
        for name, outcomes in played.outcomes.items():
            self._won[name].append(outcomes.won)
            self._seconds[name] += played.seconds[name]

    def as_json(self) -> str:
        saved = _Saved(
            format=FORMAT_VERSION,
            game=self._rules.name,
            layouts=layouts_mark(self._deals),
            first=self._deals.first,
            deals=self._deals.count,
            seed=self._seed,
            agents=list(map(self._agent, self._won)),
        )
        return json.dumps(saved.model_dump(), indent=2) + "\n"

    def _agent(self, name: str) -> _SavedAgent:
        won = np.concatenate(self._won[name])
        return _SavedAgent(
            name=name,
            wins=int(won.sum()),
            cpu_seconds=round(self._seconds[name], 4),
            won=base64.b64encode(np.packbits(won).tobytes()).decode(),
        )


def wins_in_json(text: str, source: str) -> list[Wins]:
    try:
        fields = json.loads(text)
        if "reference" in fields or "won" in fields:
            problem = "holds totals, not the result of each deal: use trigon eval --save or --csv"
        elif fields["format"] > FORMAT_VERSION:
            problem = "is from a newer trigon-env: upgrade to open it"
        else:
            saved = _Saved.model_validate(fields)
            return [_unpacked(agent, saved, source) for agent in saved.agents]
    except ValidationError as error:
        problem = f"is damaged: {first_fault(error)}"
    except (KeyError, TypeError):
        problem = "is not from trigon eval --save: it has no format number"
    except (ValueError, RecursionError) as error:
        problem = f"is damaged: {error}"
    raise ValueError(f"{source} {problem}")


def all_published() -> list[Wins]:
    files = sorted(PUBLISHED.glob("*.json"))
    return [wins for file in files for wins in wins_in_json(file.read_text(), str(file))]


def published() -> dict[Rules, dict[str, Wins]]:
    """By game and by name without keywords. The agent's defaults count first, then most deals."""
    found: dict[Rules, dict[str, Wins]] = defaultdict(dict)
    for wins in sorted(all_published(), key=lambda each: ("," not in each.agent, len(each.won))):
        shown = dataclasses.replace(wins, source="the published table")
        found[wins.rules][split_name(wins.agent)[0]] = shown
    return dict(found)


def _unpacked(agent: _SavedAgent, saved: _Saved, source: str) -> Wins:
    packed = np.frombuffer(base64.b64decode(agent.won, validate=True), np.uint8)
    won = np.unpackbits(packed)[: saved.deals].astype(bool)
    if len(packed) != -(-saved.deals // 8) or won.sum() != agent.wins:
        raise ValueError(f"the bits of {agent.name} do not match its numbers of deals and wins")
    seconds = agent.cpu_seconds / saved.deals
    return Wins(agent.name, source, get_rules(saved.game), saved.layouts, saved.first, won, seconds)
