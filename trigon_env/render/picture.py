"""A board as a picture of a card table, and a game as an animated GIF."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path

from PIL import GifImagePlugin, Image, ImageChops, ImageColor, ImageDraw

from trigon_env.engine.card_sets import UNSEEN
from trigon_env.files.atomic import atomic_file
from trigon_env.render import cards
from trigon_env.render.board import Board

# Multiples of 16, which video encoders take without scaling.
FRAME_SIZE = (560, 624)

_FELT, _DARK_FELT, _CHALK = "#1c6b45", "#12492f", "#e6f2ea"
_MARGIN, _COLUMN_PITCH = 20, 76
_TOP_ROW, _STRIP, _TABLEAU = 38, 150, 198
_BAR_HEIGHT = 28
_FACE_DOWN_STEP, _FACE_UP_STEP, _FAN_STEP = 8, 23, 26
_COLUMN_ROOM = FRAME_SIZE[1] - _TABLEAU - cards.HEIGHT - 6
_STRIP_PITCH = cards.SMALL_WIDTH + 1
_SHORTEST_MILLISECONDS = 20  # Browsers slow down anything faster.
_LAST_FRAME_MILLISECONDS = 2500


def board_picture(board: Board) -> Image.Image:
    table = Image.new("RGB", FRAME_SIZE, _FELT)
    _draw_heading(table, board)
    _draw_stock_and_waste(table, board)
    _draw_known_stock(table, board)
    for suit, top in enumerate(board.foundations):
        picture = cards.slot_picture(suit) if top is None else _face(board, top)
        _lay(table, picture, _left_of(3 + suit), _TOP_ROW)
    for number, column in enumerate(board.columns):
        if not column:
            _lay(table, cards.slot_picture(), _left_of(number), _TABLEAU)
        for card, drop in zip(column, _drops(column), strict=True):
            _lay(table, _face(board, card), _left_of(number), _TABLEAU + drop)
    return table


def write_gif(path: str | Path, boards: Sequence[Board], frames_per_second: float) -> None:
    """Frames are written as they are drawn; Pillow's own `save` would hold them all in memory."""
    milliseconds = max(round(1000 / frames_per_second), _SHORTEST_MILLISECONDS)
    with atomic_file(path) as file:
        before = None
        for number, board in enumerate(boards, 1):
            frame = board_picture(board).quantize(palette=palette(), dither=Image.Dither.NONE)
            if before is None:
                file.writelines(GifImagePlugin.getheader(frame.copy(), info={"loop": 0})[0])
                changed = (0, 0, *frame.size)
            else:
                changed = ImageChops.difference(frame, before).getbbox() or (0, 0, 1, 1)
            pause = milliseconds + _LAST_FRAME_MILLISECONDS * (number == len(boards))
            part = frame.crop(changed)
            file.writelines(GifImagePlugin.getdata(part, changed[:2], duration=pause, disposal=1))
            before = frame
        file.write(b";")


@cache
def palette() -> Image.Image:
    """The table's colours, and the blends of them that smooth its edges."""
    pairs = [
        *product((cards.RED, cards.BLACK), (cards.PAPER, cards.MARKED_PAPER, cards.BURIED_PAPER)),
        (cards.BLUE, cards.PALE_BLUE),
        (cards.EDGE, cards.PAPER),
        (cards.GOLD, _DARK_FELT),
        (cards.SLOT_LINE, _FELT),
        (_CHALK, _FELT),
    ]
    channels = [
        (first * share + second * (4 - share)) // 4
        for pair in pairs
        for share in range(5)
        for first, second in zip(*map(ImageColor.getrgb, pair), strict=True)
    ]
    colours = Image.new("P", (1, 1))
    colours.putpalette(channels)
    return colours


def _draw_heading(table: Image.Image, board: Board) -> None:
    table.paste(_DARK_FELT, (0, 0, table.width, _BAR_HEIGHT))
    # The changes to a game's rules may not fit, and the board shows most of them.
    game, changed, _ = board.game.partition(",")
    _write(table, game + " variant" * bool(changed), _MARGIN, _BAR_HEIGHT // 2, "lm", 15)
    _write(table, board.score, table.width - _MARGIN, _BAR_HEIGHT // 2, "rm", 15)
    if board.last_move:
        _write(table, board.last_move, table.width // 2, _BAR_HEIGHT // 2, "mm", 16, cards.GOLD)


def _draw_stock_and_waste(table: Image.Image, board: Board) -> None:
    turned_over = board.last_move == "draw" and not board.waste
    stock = cards.card_picture(UNSEEN, turned_over) if board.stock else cards.slot_picture()
    _lay(table, stock, _left_of(0), _TOP_ROW)
    if not board.fan:
        _lay(table, cards.slot_picture(), _left_of(1), _TOP_ROW)
    for index, card in enumerate(board.fan):
        _lay(table, _face(board, card), _left_of(1) + index * _FAN_STEP, _TOP_ROW)


def _draw_known_stock(table: Image.Image, board: Board) -> None:
    """The waste and then the stock, in drawing order, as far as the player has seen them."""
    label = f"waste {len(board.waste)}, stock {len(board.stock)}"
    _write(table, label, _MARGIN, _STRIP - 10, "lm", 13)
    _write(table, board.passes, table.width - _MARGIN, _STRIP - 10, "rm", 13)
    stock_left = table.width - _MARGIN - len(board.stock) * _STRIP_PITCH + 1
    for left, pile in ((_MARGIN, board.waste), (stock_left, board.stock)):
        for index, card in enumerate(pile):
            _lay(table, cards.small_card_picture(card), left + index * _STRIP_PITCH, _STRIP)


def _drops(column: list[int]) -> list[int]:
    """How far down each card lies. Only a long column of known cards needs squeezing."""
    steps = [_FACE_DOWN_STEP if card == UNSEEN else _FACE_UP_STEP for card in column]
    squeeze = min(1, _COLUMN_ROOM / max(sum(steps[:-1]), 1))
    return [round(sum(steps[:index]) * squeeze) for index in range(len(column))]


def _face(board: Board, card: int) -> Image.Image:
    return cards.card_picture(card, card in board.moved, buried=card in board.buried)


def _left_of(column: int) -> int:
    return _MARGIN + column * _COLUMN_PITCH


def _lay(table: Image.Image, picture: Image.Image, x: int, y: int) -> None:
    table.paste(picture, (x, y), picture)


def _write(
    table: Image.Image, text: str, x: int, y: int, anchor: str, size: int, ink: str = _CHALK
) -> None:
    ImageDraw.Draw(table).text((x, y), text, ink, cards.font(size), anchor=anchor)
