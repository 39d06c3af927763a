"""The two learners in JAX, for a few steps."""

import importlib
import re
import sys

import pytest

from tests.optional import require
from tests.processes import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.ci_only]


@pytest.fixture
def printed_by(monkeypatch, capfd):
    def run(name, *arguments):
        require("jax", "mctx", "optax")
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", ["", *map(str, arguments)])
        importlib.import_module(name).main()
        return capfd.readouterr().out

    return run


def test_ppo_learns(printed_by):
    printed = printed_by("jax_ppo", "Patience/Klondike-v0", "--steps", 100_000, "--deals", 200)
    assert float(re.search(r"a score of (\S+)", printed)[1]) > 0.3


def test_gumbel_zero_learns_and_searches(printed_by):
    printed = printed_by("gumbel_zero", "--steps", 30_000, "--deals", 200, "--simulations", 8)
    alone, searching = map(float, re.findall(r"wins ([\d.]+)%", printed))
    assert searching > max(alone, 15)  # Random play wins 8%.
