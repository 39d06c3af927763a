"""What version 1 stored must open in every later version. Never write these samples again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.train.commands import output_of
from trigon_agents import evaluate
from trigon_agents.evaluation.summary import as_text
from trigon_train.training.run_folder import RunFolder

SAMPLES = Path(__file__).parents[1] / "samples"
FINISHED, UNFINISHED = SAMPLES / "run-v1", SAMPLES / "run-v1-unfinished"


def test_a_run_folder_opens():
    folder = RunFolder(FINISHED)
    record = folder.record()
    assert (record.config, record.seed, record.settings.game) == ("sample.toml", 7, "trigon")
    assert [stage.method for stage in record.settings.stages] == ["imitation", "playouts", "ppo"]
    assert [point.steps for point in folder.curve()] == [0, 768, 1536]


def test_an_evaluation_opens_whole():
    evaluation = RunFolder(FINISHED).evaluation()
    assert evaluation == json.loads((FINISHED / "evaluation.json").read_text())
    assert as_text(evaluation).startswith("trigon, 300 deals")


@pytest.mark.slow
def test_a_finished_run_plays_as_it_did():
    stored = RunFolder(FINISHED).evaluation()["agents"][0]
    again = evaluate([FINISHED], deals=300, workers=1)["agents"][0]
    assert (again["wins"], again["mean_banked"]) == (stored["wins"], stored["mean_banked"])


@pytest.mark.slow
def test_an_unfinished_run_goes_on_from_its_checkpoint(tmp_path):
    run = shutil.copytree(UNFINISHED, tmp_path / "run")
    before = RunFolder(run).curve()
    assert "trained" in output_of("train", "--out", run, "--resume", "--workers", 1)
    after = RunFolder(run).curve()
    assert after[:-1] == before
    assert after[-1].steps == 1536


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["suits", "moves"])
@pytest.mark.parametrize("game", ["trigon_left", "chinaman"])
def test_a_policy_gives_the_scores_that_it_gave(kind, game):
    """Holds the features still, since stored weights mean nothing without them."""
    from tests.agents.positions import met_in_play
    from trigon_agents import load
    from trigon_env.observation import positions_from
    from trigon_env.rules import get_rules

    network = load(SAMPLES / "policies-v1" / f"{game}-{kind}.safetensors", game)._network
    observations, masks = met_in_play(game, "full", games=6, steps=160, every=10)
    scores = network(positions_from(observations, get_rules(game)), masks != 0).detach().numpy()
    recorded = json.loads((SAMPLES / "policies-v1" / "scores.json").read_text())
    np.testing.assert_allclose(scores[masks != 0], recorded[f"{game}-{kind}"], atol=1e-5)
