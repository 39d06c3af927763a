"""Which deals an agent won, and the compact file that `trigon eval --save` keeps them in."""

import base64
import dataclasses
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from trigon_agents.evaluation.results import SAVED_FORMAT, SavedAgent, SavedWins
from trigon_agents.loading import split_name
from trigon_agents.stored import first_fault
from trigon_env.engine.state import Array
from trigon_env.rules import Rules, get_rules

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


def wins_in_json(text: str, source: str) -> list[Wins]:
    try:
        fields = json.loads(text)
        if "reference" in fields or "won" in fields:
            problem = "holds totals, not the result of each deal: use trigon eval --save or --csv"
        elif fields["format"] > SAVED_FORMAT:
            problem = "is from a newer trigon-env: upgrade to open it"
        else:
            saved = SavedWins.model_validate(fields)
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


def _unpacked(agent: SavedAgent, saved: SavedWins, source: str) -> Wins:
    packed = np.frombuffer(base64.b64decode(agent.won, validate=True), np.uint8)
    won = np.unpackbits(packed)[: saved.deals].astype(bool)
    if len(packed) != -(-saved.deals // 8) or won.sum() != agent.wins:
        raise ValueError(f"the bits of {agent.name} do not match its numbers of deals and wins")
    seconds = agent.cpu_seconds / saved.deals
    return Wins(agent.name, source, get_rules(saved.game), saved.layouts, saved.first, won, seconds)
