"""The kinds of value in a result, with the limits that pydantic holds a stored one to."""

from typing import Annotated

from annotated_types import Ge, Interval, Len, Predicate
from typing_extensions import TypedDict  # Before Python 3.12, pydantic checks only this one.

from trigon_env.engine.card_sets import CARDS


def low_then_high(ends: list[float]) -> bool:
    return ends[0] <= ends[1]


Count = Annotated[int, Ge(0)]
Rate = Annotated[float, Interval(ge=0, le=1)]
Lead = Annotated[float, Interval(ge=-1, le=1)]
Cards = Annotated[float, Interval(ge=0, le=CARDS)]
Length = Annotated[float, Interval(ge=0, le=10**9)]
Rates = Annotated[list[Rate], Len(2, 2), Predicate(low_then_high)]
Leads = Annotated[list[Lead], Len(2, 2), Predicate(low_then_high)]


class Checked(TypedDict):
    __pydantic_config__ = {"strict": True}  # type: ignore[misc]  # noqa: RUF012
