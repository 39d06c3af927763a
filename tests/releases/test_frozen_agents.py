"""Stored policies and published figures depend on these agents and features staying as they are."""

import json

import pytest

from tests.optional import require
from tests.processes import SAMPLES
from tests.releases.frozen_agents import record, scores
from trigon_agents import load

RECORDED = json.loads((SAMPLES / "frozen-agents.json").read_text())
ADVISED = SAMPLES / "advised-policies-v1"
SCORES = json.loads((ADVISED / "scores.json").read_text())


@pytest.mark.parametrize("game", RECORDED)
def test_the_rules_of_thumb_the_shortlist_and_the_features_are_those_of_the_release(game):
    assert record(game) == RECORDED[game]


@pytest.mark.slow
@pytest.mark.parametrize("name", SCORES)
def test_a_policy_that_sees_advice_or_keeps_to_the_shortlist_scores_as_it_did(name):
    require("torch", "safetensors")
    agent = load(ADVISED / f"{name}.safetensors", name.partition("-")[0])
    assert scores(agent._network) == [pytest.approx(row, abs=1e-4) for row in SCORES[name]]
