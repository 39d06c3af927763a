"""The compact file that `trigon eval --save` keeps the won deals in, and its one reader."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trigon_agents.games import Game
from trigon_agents.results.record import Record, Result
from trigon_agents.stored import NewerFormatError, first_fault
from trigon_env.formats.layouts import LAST_DEAL

FORMAT_VERSION = 2  # In version 1, the game is never a task's id.


class _SavedAgent(BaseModel):
    model_config = ConfigDict(strict=True)

    name: str = Field(min_length=1)
    wins: int
    cpu_seconds: float = Field(ge=0, allow_inf_nan=False)
    won: str


class _SavedWins(BaseModel):
    model_config = ConfigDict(strict=True)

    format: int = Field(ge=1)
    game: str
    layouts: str
    first: int = Field(ge=0, le=LAST_DEAL)
    deals: int = Field(ge=1, le=LAST_DEAL)
    seed: int
    agents: list[_SavedAgent] = Field(min_length=1)


def as_saved_wins(records: Mapping[str, Record], seed: int) -> str:
    """Of agents on the same deals of one game."""
    one = next(iter(records.values()))
    agents = [
        _SavedAgent(
            name=name,
            wins=record.wins,
            cpu_seconds=round((record.seconds or 0.0) * len(record.deals), 4),
            won=record.encoded() or "",
        )
        for name, record in records.items()
    ]
    saved = _SavedWins(
        format=FORMAT_VERSION,
        game=one.game.name,
        layouts=one.layouts,
        first=one.deals.start,
        deals=len(one.deals),
        seed=seed,
        agents=agents,
    )
    return json.dumps(saved.model_dump(), indent=2) + "\n"


def results_in_saved_wins(stored: Any, source: str) -> list[Result]:
    try:
        if stored["format"] <= FORMAT_VERSION:
            saved = _SavedWins.model_validate(stored)
            return [_result(agent, saved, source) for agent in saved.agents]
    except ValidationError as error:
        raise ValueError(f"{source} is damaged: {first_fault(error)}") from None
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{source} is damaged: {error}") from None
    raise NewerFormatError(source)


def _result(agent: _SavedAgent, saved: _SavedWins, source: str) -> Result:
    deals = range(saved.first, saved.first + saved.deals)
    record = Record.decoded(Game.of(saved.game), deals, agent.wins, agent.won)
    record = replace(record, layouts=saved.layouts, seconds=agent.cpu_seconds / saved.deals)
    return Result(agent.name, [record], source=source)
