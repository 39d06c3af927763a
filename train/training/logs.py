"""TensorBoard logs that a crash cannot tear."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.custom_scalar import layout_pb2, metadata
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from trigon_env.files.atomic import write_atomically


class Logs:
    """Writes one whole event file for each checkpoint."""

    def __init__(self, folder: Path, saves: int) -> None:
        """Goes on after the first `saves` files. Any later ones are of steps to be taken again."""
        self._folder, self._saves = folder, saves
        folder.mkdir(exist_ok=True)
        self._begin()
        for path in folder.glob("events.out.tfevents.*.trigon"):
            if path.name >= self._name:
                path.unlink()

    def add(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()]
        self._write(steps, values)

    def chart_together(self, title: str, tags: str) -> None:
        """One chart under Custom Scalars, of the tags that match a regular expression."""
        chart = layout_pb2.Chart(
            title=title, multiline=layout_pb2.MultilineChartContent(tag=[tags])
        )
        layout = layout_pb2.Layout(category=[layout_pb2.Category(title=title, chart=[chart])])
        value = Summary.Value(
            tag=metadata.CONFIG_SUMMARY_TAG,
            metadata=metadata.create_summary_metadata(),
            tensor=make_tensor_proto(layout.SerializeToString()),
        )
        self._write(0, [value])

    def save(self) -> None:
        write_atomically(self._folder / self._name, self._events.getvalue())
        self._saves += 1
        self._begin()

    def _write(self, steps: int, values: list[Summary.Value]) -> None:
        event = Event(wall_time=time.time(), step=steps, summary=Summary(value=values))
        self._writer.write(event.SerializeToString())

    def _begin(self) -> None:
        self._name = f"events.out.tfevents.{self._saves:010}.trigon"
        self._events = io.BytesIO()
        self._writer = RecordWriter(self._events)
        self._writer.write(Event(file_version="brain.Event:2").SerializeToString())
