"""An evaluation's totals: what `eval --json` prints and run folders keep, and its one reader."""

from typing import Annotated, Any, NotRequired

from pydantic import Field, StrictBool, TypeAdapter
from typing_extensions import TypedDict  # Before Python 3.12, pydantic checks only this one.

from trigon_agents.results.statistics import (
    LEVEL,
    Cards,
    Count,
    Difference,
    Lead,
    Leads,
    Length,
    Lengths,
    Positive,
    Rate,
    Rates,
    paired_difference,
    wilson,
)
from trigon_env.engine.state import Array
from trigon_env.solver.search import LOST, UNKNOWN, WON

FORMAT_VERSION = 3
REFERENCE = "heuristic"


class AgentResult(TypedDict):
    name: str
    mode: str
    wins: Count
    win_rate: Rate
    interval: Rates
    share_of_winnable: Rates | None  # Lowest and highest; equal when no deal is unknown.
    mean_banked: Cards
    moves_per_win: Length | None
    steps_per_win: Length | None
    illegal_games: Count
    first_illegal: str | None
    cut_off_games: Count
    forfeited_games: Count
    chance_given_up: NotRequired[Length]  # In a game, summed over its choices. Only with a judge.
    chance_given_up_interval: NotRequired[Lengths]
    difference: Difference | None  # From the reference, which has none.


class Pair(TypedDict):
    name: str
    other: str  # Ranked below `name`, whose lead the difference is.
    difference: Difference
    adjusted_p_value: Rate
    significant: StrictBool  # After the correction, as is a difference's own from format 3 on.


class Ceiling(TypedDict):
    won: Count
    lost: Count
    unknown: Count
    win_rate: Rates  # With no unknown deal won, and with all.
    interval: Rates
    mean_banked: Cards | None
    budget: Count


class SeedsDifference(TypedDict):
    other: str
    value: Lead
    interval: Leads


class AcrossSeeds(TypedDict):
    name: str
    runs: Annotated[list[str], Field(min_length=2)]
    win_rate: Rate
    interval: Rates
    differences: list[SeedsDifference]  # From the reference and from later groups.


class Evaluation(TypedDict):
    format: Positive
    game: str
    deals: Positive
    first: Count | None  # None for deals from a file or a list.
    listed: NotRequired[list[Count]]  # The numbers in that list.
    seed: Count
    agents: list[AgentResult]
    reference: AgentResult
    ranking: list[str]  # Most wins first.
    best: str  # The first of the ranking, even in a tie.
    tied: list[str]  # Those with the most wins, if there are several.
    pairs: list[Pair]
    judge: NotRequired[str]
    solver: Ceiling | None
    across_seeds: list[AcrossSeeds]


def ceiling(verdicts: Array, banked: int | None, budget: int) -> Ceiling:
    """From the count of each verdict, and the sum of the most cards banked if that is known."""
    won, unknown, deals = int(verdicts[WON]), int(verdicts[UNKNOWN]), int(verdicts.sum())
    return {
        "won": won,
        "lost": int(verdicts[LOST]),
        "unknown": unknown,
        "win_rate": [won / deals, (won + unknown) / deals],
        "interval": [wilson(won, deals)[0], wilson(won + unknown, deals)[1]],
        "mean_banked": None if banked is None else banked / deals,
        "budget": budget,
    }


def agents_in(evaluation: Evaluation) -> list[AgentResult]:
    """With the reference, once."""
    agents = evaluation["agents"]
    named = any(agent["name"] == evaluation["reference"]["name"] for agent in agents)
    return agents if named else [*agents, evaluation["reference"]]


def read_evaluation(stored: Any) -> Evaluation:
    """Of any format up to the present one. Raises ValueError for a damaged one."""
    try:
        if stored["format"] < FORMAT_VERSION:
            stored = _migrated(stored)
    except (KeyError, TypeError, IndexError, ArithmeticError):
        pass  # The check names the fault.
    return TypeAdapter(Evaluation).validate_python(stored)


def _migrated(old: Any) -> Any:
    """Format 1 tested the agents against the reference alone, and an early 2 against the best too.

    The other pairs cannot be made from totals, but count in the correction.
    """
    new = {key: value for key, value in old.items() if key != "against_best"}
    new["agents"] = [{"forfeited_games": 0} | agent for agent in old["agents"]]
    new["reference"] = {"forfeited_games": 0} | old["reference"]
    agents = sorted(agents_in(new), key=lambda agent: (-agent["wins"], agent["name"]))  # type: ignore[arg-type]
    ranking = [agent["name"] for agent in agents]
    leaders = [agent["name"] for agent in agents if agent["wins"] == agents[0]["wins"]]
    pairs = old.get("pairs") or [
        test | {"name": ranking[0], "other": test["name"]} for test in old.get("against_best", [])
    ]
    tested = {frozenset((pair["name"], pair["other"])): pair for pair in pairs}
    reference, tests = old["reference"]["name"], len(agents) * (len(agents) - 1) // 2
    for agent in agents:
        if not (difference := agent["difference"]):
            continue
        if (names := frozenset((agent["name"], reference))) not in tested:
            ahead, behind = sorted(names, key=ranking.index)
            wins = sorted((difference["only_this_won"], difference["only_other_won"]))
            p_value = min(difference["p_value"] * tests, 1.0)
            tested[names] = {
                "name": ahead,
                "other": behind,
                "difference": paired_difference(wins[1], wins[0], old["deals"]),
                "adjusted_p_value": p_value,
                "significant": p_value < LEVEL,
            }
    return new | {
        "format": FORMAT_VERSION,
        "ranking": ranking,
        "best": ranking[0],
        "tied": leaders if len(leaders) > 1 else [],
        "pairs": list(tested.values()),
        "across_seeds": [
            {"name": ", ".join(group["runs"]), "differences": []} | group
            for group in old["across_seeds"]
        ],
    }
