"""A row of features is a record of floats, so that each has a name. Their order is its layout."""

from typing import Annotated, TypeAlias

import numpy as np

from trigon_env.engine.state import Array

Value: TypeAlias = Annotated[float, np.float32]
Values: TypeAlias = Array


def values_in(record: np.dtype[np.void]) -> int:
    return record.itemsize // np.dtype(np.float32).itemsize
