"""Real processes for the tests, which end with them."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "samples"
PATIENCE = 300  # Seconds. Only a hang takes so long, even with kernels to compile.


@contextmanager
def python_process(*arguments, variables=None, **keywords):
    """It can import `tests` from any working folder."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | (variables or {})
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, text=True, **keywords) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return outcome
