"""Run folders made from the stored sample, with no training."""

import json
import shutil
from pathlib import Path

from tests.optional import require
from tests.processes import SAMPLES
from tests.train.conftest import TRAIN_EXTRA


def sample_run(path, **settings):
    """A copy whose record has other settings; its policy stays the same."""
    require(*TRAIN_EXTRA)
    path = Path(shutil.copytree(SAMPLES / "run-v1", path))
    record = json.loads((path / "run.json").read_text())
    record["settings"] |= settings
    (path / "run.json").write_text(json.dumps(record))
    return path
