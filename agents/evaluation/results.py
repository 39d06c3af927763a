"""The result that `eval --json` prints and run folders keep. Pydantic checks a stored one."""

from typing import Annotated, NamedTuple, NotRequired

from pydantic import Field, StrictBool
from typing_extensions import TypedDict  # Before Python 3.12, pydantic checks only this one.

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.fields import Cards, Count, Lead, Leads, Length, Positive, Rate, Rates
from trigon_agents.evaluation.outcomes import Outcomes
from trigon_agents.evaluation.statistics import Difference, wilson
from trigon_env.engine.state import Array
from trigon_env.rules import Rules
from trigon_env.solver.search import LOST, UNKNOWN, WON

FORMAT_VERSION = 2  # Version 1 lacks the keys that are not required, and always has the solver.
REFERENCE = "heuristic"


class Played(NamedTuple):
    """Some deals of an evaluation. With no solver, one that no agent won is unknown."""

    deals: Deals
    outcomes: dict[str, Outcomes]
    verdicts: Array
    most_banked: Array
    seconds: dict[str, float]  # Of CPU time, for each agent.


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
    difference: Difference | None  # From the reference, which has none.


class AgainstBest(TypedDict):
    name: str
    difference: Difference  # The best agent's rate less this one's, with no correction.
    adjusted_p_value: Rate
    significant: StrictBool  # After the correction.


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
    name: NotRequired[str]
    runs: Annotated[list[str], Field(min_length=2)]
    win_rate: Rate
    interval: Rates
    differences: NotRequired[list[SeedsDifference]]  # From the reference and from later groups.


class Evaluation(TypedDict):
    format: Positive
    game: str
    deals: Positive
    first: Count | None  # None for deals from a file.
    seed: Count
    agents: list[AgentResult]
    reference: AgentResult
    ranking: NotRequired[list[str]]  # Most wins first.
    best: NotRequired[str]
    against_best: NotRequired[list[AgainstBest]]
    solver: Ceiling | None
    across_seeds: list[AcrossSeeds]


def ceiling(verdicts: Array, banked: int, rules: Rules, budget: int) -> Ceiling:
    """From the count of each verdict, and the sum of the most cards banked."""
    won, unknown, deals = int(verdicts[WON]), int(verdicts[UNKNOWN]), int(verdicts.sum())
    return {
        "won": won,
        "lost": int(verdicts[LOST]),
        "unknown": unknown,
        "win_rate": [won / deals, (won + unknown) / deals],
        "interval": [wilson(won, deals)[0], wilson(won + unknown, deals)[1]],
        "mean_banked": banked / deals if rules.trigon_like else None,
        "budget": budget,
    }
