"""The four suit signs as outlines, since the font that comes with Pillow has none."""

import math

Point = tuple[float, float]
Outline = list[Point]

_TURN = [step * math.tau / 72 for step in range(72)]


def _circle(x: float, y: float, radius: float) -> Outline:
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in _TURN]


def _heart(centre_y: float, height: float) -> Outline:
    """Two round lobes that run into a point; a negative height stands it on its head."""
    lobe = [math.radians(degrees) for degrees in range(-165, 46, 10)]
    right = [(0.46 + 0.48 * math.cos(angle), -0.48 + 0.52 * math.sin(angle)) for angle in lobe]
    right += [(0.42, 0.38), (0.18, 0.7), (0.0, 1.0)]
    both = right + [(-x, y) for x, y in reversed(right)]
    return [(x, centre_y + y * height) for x, y in both]


def _diamond() -> Outline:
    def bowed(value: float) -> float:
        return math.copysign(abs(value) ** 2.25, value)

    return [(0.84 * bowed(math.cos(angle)), 1.06 * bowed(math.sin(angle))) for angle in _TURN]


_STEM = [(-0.06, 0.0), (0.06, 0.0), (0.12, 0.66), (0.36, 1.0), (-0.36, 1.0), (-0.12, 0.66)]
_CLUB = [
    _circle(0, -0.57, 0.43),
    _circle(-0.55, 0.2, 0.43),
    _circle(0.55, 0.2, 0.43),
    _circle(0, 0, 0.24),
    _STEM,
]

# In the order CDHS; each is a list of filled outlines within -1 to 1, with y downwards.
SUIT_SIGNS = (_CLUB, [_diamond()], [_heart(0.02, 0.96)], [_heart(-0.2, -0.84), _STEM])
