"""The kinds of value in a result, with the limits that pydantic holds a stored one to."""

from typing import Annotated

from pydantic import AfterValidator, Field

from trigon_env.engine.card_sets import CARDS


def _two_ends(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("it must hold two numbers, the lower one first")
    return ends


Count = Annotated[int, Field(strict=True, ge=0)]
Positive = Annotated[int, Field(strict=True, ge=1)]
Rate = Annotated[float, Field(strict=True, ge=0, le=1)]
Lead = Annotated[float, Field(strict=True, ge=-1, le=1)]
Cards = Annotated[float, Field(strict=True, ge=0, le=CARDS)]
Length = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Rates = Annotated[list[Rate], AfterValidator(_two_ends)]
Leads = Annotated[list[Lead], AfterValidator(_two_ends)]
