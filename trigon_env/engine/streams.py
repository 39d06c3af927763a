"""Random numbers that are the same on every platform: SplitMix64, by Steele, Lea and Flood."""

import numpy as np

from trigon_env.engine.state import Integers
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import not_negative

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
_LOW_HALF = 0xFFFFFFFF


@kernel(inline=True)
def random_bits(stream: int, index: int) -> int:
    """The 64 bits at `index` in a stream. Also serves as a hash of the two numbers."""
    bits = np.uint64(stream) + np.uint64(index + 1) * _GOLDEN
    bits = (bits ^ bits >> np.uint64(30)) * _FIRST_FACTOR
    bits = (bits ^ bits >> np.uint64(27)) * _SECOND_FACTOR
    return int(np.int64(bits ^ bits >> np.uint64(31)))


@kernel(inline=True)
def random_below(bits: int, count: int) -> int:
    """Uses the low 32 bits; the bias is under count / 2^32."""
    return (bits & _LOW_HALF) * count >> 32


@kernel()
def shuffle(items: Integers, count: int, seed: int) -> None:
    stream = random_bits(seed, 0)
    for last in range(count - 1, 0, -1):
        other = not_negative(random_below(random_bits(stream, last), last + 1))
        items[last], items[other] = items[other], items[last]
