"""What every test shares: the marks, seeded fuzzing, skips, and the reference recordings."""

import gc
import gzip
import json
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"

# No deadline, since a first call may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: starts a subprocess or needs torch")
    config.addinivalue_line("markers", "ci_only: too slow for `make test`; .ci/run runs it")


def pytest_runtest_setup():
    """Libraries and compiled kernels stay to the end, and searching them for garbage is slow."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _unfinished_work_stays_out_of_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRIGON_UNFINISHED", str(tmp_path_factory.mktemp("unfinished")))
        yield


def _without_skips(report):
    """With TRIGON_REQUIRE_ALL=1, a missing library, browser or recording is a failure."""
    required = os.environ.get("TRIGON_REQUIRE_ALL") == "1"
    if required and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"TRIGON_REQUIRE_ALL=1 allows no skip. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skips((yield))


@pytest.fixture(scope="session")
def recordings():
    """Reads a file of recordings by its name without endings, as in `pysol_games`."""
    if not REFERENCE.is_dir():
        pytest.skip(f"the recordings of PySolFC and Solvitaire are not in {REFERENCE}")

    @cache
    def read(name):
        with gzip.open(REFERENCE / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    return read
