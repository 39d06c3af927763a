"""TensorBoard logs that a crash cannot tear."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from trigon_env.atomic import write_atomically


class Logs:
    """Writes one whole event file for each checkpoint, named by the step it starts after."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)
        self._begin(steps)
        # These steps will be taken again.
        for path in folder.glob("events.out.tfevents.*.trigon"):
            if path.name >= self._name:
                path.unlink()

    def add(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()]
        event = Event(wall_time=time.time(), step=steps, summary=Summary(value=values))
        self._writer.write(event.SerializeToString())

    def save(self, steps: int) -> None:
        write_atomically(self._folder / self._name, self._events.getvalue())
        self._begin(steps)

    def _begin(self, steps: int) -> None:
        self._name = f"events.out.tfevents.{steps:015}.trigon"
        self._events = io.BytesIO()
        self._writer = RecordWriter(self._events)
        self._writer.write(Event(file_version="brain.Event:2").SerializeToString())
