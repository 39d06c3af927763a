"""A game as an animated GIF."""

from collections.abc import Sequence
from pathlib import Path

from PIL import GifImagePlugin, Image, ImageChops

from trigon_env.files.atomic import atomic_file
from trigon_env.render.board import Board
from trigon_env.render.picture import board_picture, palette

_SHORTEST_MILLISECONDS = 20  # Browsers slow down anything faster.
_LAST_FRAME_MILLISECONDS = 2500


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
