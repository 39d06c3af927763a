"""A program and files of the release 081e98d give what they gave then."""

import json

import pytest

from tests.optional import require
from tests.processes import SAMPLES
from tests.releases import program_081e98d as program

STORED = SAMPLES / "081e98d"
RECORDED = json.loads((STORED / "results.json").read_text())


def test_the_program_gives_its_recorded_results():
    assert program.results(STORED) == RECORDED["results"]


@pytest.mark.slow
def test_its_model_and_its_run_play_as_they_did():
    require("sb3_contrib")
    assert program.results_with_torch(STORED) == RECORDED["results_with_torch"]
