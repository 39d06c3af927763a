"""Pictures of single cards. Each is drawn once, enlarged, and reduced for smooth edges."""

import math
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from trigon_env.engine.card_sets import RANKS, UNSEEN
from trigon_env.notation import RANK_LETTERS
from trigon_env.render.board import is_red

WIDTH, HEIGHT = 64, 88
SMALL_WIDTH, SMALL_HEIGHT = 20, 34

PAPER, MARKED_PAPER, EDGE, GOLD = "#fdfcf7", "#fff0b3", "#5d6660", "#ffb81c"
RED, BLACK, BLUE, PALE_BLUE = "#c8102e", "#16181d", "#274b8f", "#6f8fcb"
BURIED_PAPER, SLOT_LINE = "#b9caea", "#56a07a"

_ZOOM = 4
_JACK = 10

# The suit signs are outlines, since the font that comes with Pillow has none.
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
_SUIT_SIGNS = (_CLUB, [_diamond()], [_heart(0.02, 0.96)], [_heart(-0.2, -0.84), _STEM])


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class _Sketch:
    """A transparent canvas that takes the coordinates of the finished picture."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGBA", (width * _ZOOM, height * _ZOOM))
        self._pen = ImageDraw.Draw(self._image)

    def box(self, inset: int, radius: int, fill: str | None, edge: str, line: int = 1) -> None:
        near = inset * _ZOOM
        corners = (near, near, self._image.width - near - 1, self._image.height - near - 1)
        self._pen.rounded_rectangle(corners, radius * _ZOOM, fill, edge, line * _ZOOM)

    def suit(self, suit: int, x: float, y: float, radius: float, ink: str) -> None:
        for outline in _SUIT_SIGNS[suit]:
            points = [((x + dx * radius) * _ZOOM, (y + dy * radius) * _ZOOM) for dx, dy in outline]
            self._pen.polygon(points, ink)

    def text(self, text: str, x: float, y: float, size: int, ink: str) -> None:
        """Bold text, centred on x, with its baseline at y."""
        place, face = (x * _ZOOM, y * _ZOOM), font(size * _ZOOM)
        self._pen.text(place, text, ink, face, anchor="ms", stroke_width=max(size // 7, 1))

    def finish(self) -> Image.Image:
        return self._image.reduce(_ZOOM)


def _rank_and_ink(card: int) -> tuple[str, str]:
    return RANK_LETTERS[card % RANKS].replace("T", "10"), RED if is_red(card) else BLACK


@cache
def card_picture(card: int, marked: bool = False, *, buried: bool = False) -> Image.Image:
    """Rank and suit show both in the top strip, for columns, and down the left, for the fan.

    A `buried` card is known but face down, and shows through the colours of its back.
    """
    sketch = _Sketch(WIDTH, HEIGHT)
    if marked:
        sketch.box(0, 6, MARKED_PAPER, GOLD, 2)
    elif buried:
        sketch.box(0, 6, BURIED_PAPER, BLUE, 2)
    else:
        sketch.box(0, 6, PAPER, EDGE)
    if card == UNSEEN:
        sketch.box(3, 4, BLUE, BLUE)
        for row in range(9):
            for x in range(12 + 5 * (row % 2), WIDTH - 11, 10):
                sketch.suit(1, x, 12 + 8 * row, 4, PALE_BLUE)
        return sketch.finish()
    suit, (rank, ink) = card // RANKS, _rank_and_ink(card)
    sketch.text(rank, 14, 17, 18, ink)
    sketch.suit(suit, WIDTH - 12, 11, 6.5, ink)
    sketch.suit(suit, 13, 30, 5.5, ink)
    if card % RANKS >= _JACK:
        sketch.text(rank, 43, 58, 32, ink)
        sketch.suit(suit, 43, 73, 8, ink)
    else:
        sketch.suit(suit, 43, 60, 16, ink)
    return sketch.finish()


@cache
def small_card_picture(card: int) -> Image.Image:
    sketch = _Sketch(SMALL_WIDTH, SMALL_HEIGHT)
    sketch.box(0, 3, PAPER, EDGE)
    if card == UNSEEN:
        sketch.box(2, 2, BLUE, BLUE)
    else:
        rank, ink = _rank_and_ink(card)
        sketch.text(rank, SMALL_WIDTH / 2, 15, 13, ink)
        sketch.suit(card // RANKS, SMALL_WIDTH / 2, 24, 5.5, ink)
    return sketch.finish()


@cache
def slot_picture(suit: int | None = None) -> Image.Image:
    """An empty place; a foundation's shows its suit."""
    sketch = _Sketch(WIDTH, HEIGHT)
    sketch.box(0, 6, None, SLOT_LINE, 2)
    if suit is not None:
        sketch.suit(suit, WIDTH / 2, HEIGHT / 2, 15, SLOT_LINE)
    return sketch.finish()
