"""A record with a checksum, so that the kernels, which check no index, play only what they wrote.

The checksum is two sums of NH, the hash of UMAC: each word's halves, plus a key's, are multiplied.
For random keys, any one change to a record keeps both sums with a chance of 2^-64. The keys are no
secret, so this stops accidents and not forgery. Checking the position itself, and making its menu
again, would take longer than the step.
"""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

from trigon_env.engine.state import Array
from trigon_env.envs.episode import EPISODE
from trigon_env.jit.compiler import kernel
from trigon_env.rules import Rules

_WORDS = EPISODE.itemsize // 8
_HALF, _LOW = np.uint64(32), np.uint64(0xFFFFFFFF)

# The episode and its words are the same bytes.
SEALED = np.dtype(
    {
        "names": ["episode", "words", "seal"],
        "formats": [EPISODE, (np.uint64, (_WORDS,)), (np.uint64, (2,))],
        "offsets": [0, 0, EPISODE.itemsize],
    },
    align=True,
)
Keys = Annotated[Array, np.uint64, (2, _WORDS)]


def keys_for(mixes: Iterable[Rules], mode: str) -> Array:
    """They differ with all that a kernel takes on trust: the rules, the mode and the layout."""
    subject = repr((sorted(set(map(repr, mixes))), mode, EPISODE.descr))
    return np.frombuffer(
        hashlib.shake_128(subject.encode()).digest(16 * _WORDS), (np.uint64, _WORDS)
    )


@kernel(inline=True)
def _product(word: np.uint64, key: np.uint64) -> np.uint64:
    return ((word + key) & _LOW) * (((word >> _HALF) + (key >> _HALF)) & _LOW)


@kernel()
def _sums(words: Array, keys: Array) -> tuple[np.uint64, np.uint64]:
    first = second = np.uint64(0)
    for index in range(_WORDS):
        first += _product(words[index], keys[0, index])
        second += _product(words[index], keys[1, index])
    return first, second


@kernel(inline=True)
def seal(record: Any, keys: Array) -> None:
    record.seal[0], record.seal[1] = _sums(record.words, keys)


@kernel(inline=True)
def is_sealed(record: Any, keys: Array) -> bool:
    first, second = _sums(record.words, keys)
    return bool(record.seal[0] == first and record.seal[1] == second)
