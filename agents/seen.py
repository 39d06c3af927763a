"""What a player sees of a position. Each function takes an array of one."""

import zlib

import numpy as np

from trigon_env.engine.state import NOT_SEEN, OBSERVATION_SIZE, Array


def seen_bytes(positions: Array) -> bytes:
    return positions.tobytes()[:OBSERVATION_SIZE]


def seen_hash(positions: Array) -> int:
    """For an agent's seed, so that the other rows of a batch make no difference to its choice."""
    return zlib.crc32(seen_bytes(positions))


def unseen_cards(positions: Array) -> Array:
    return np.flatnonzero(positions["cards"][0] == NOT_SEEN)
