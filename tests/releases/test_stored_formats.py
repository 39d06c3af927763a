"""What a version stored must open in every later version. Never write these samples again."""

import json
import shutil

import numpy as np
import pytest

from tests.processes import SAMPLES
from tests.train.commands import output_of
from trigon_agents import evaluate, load
from trigon_agents.results.evaluations import read_evaluation
from trigon_agents.results.summary import as_text
from trigon_env import rules
from trigon_train.training.run_folder import RunFolder
from trigon_train.training.settings import Settings
from trigon_train.training.stored_settings import fingerprint

FINISHED, UNFINISHED = SAMPLES / "run-v1", SAMPLES / "run-v1-unfinished"


def test_a_run_folder_opens():
    folder = RunFolder(FINISHED)
    record = folder.record()
    assert (record.config, record.seed, record.settings.game) == ("sample.toml", 7, "trigon")
    assert [stage.method for stage in record.settings.stages] == ["imitation", "playouts", "ppo"]
    assert [point.steps for point in folder.curve()] == [0, 768, 1536]


def test_an_evaluation_opens_whole():
    evaluation = RunFolder(FINISHED).evaluation()
    assert evaluation == read_evaluation(json.loads((FINISHED / "evaluation.json").read_text()))
    assert (evaluation["agents"][0]["wins"], evaluation["best"]) == (37, "greedy")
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
def test_a_checkpoint_of_version_1_keeps_its_games_in_play(tmp_path):
    from trigon_agents.policies.agent import build_network
    from trigon_train.training.checkpoint import latest_checkpoint
    from trigon_train.training.methods import method_for

    folder = RunFolder(shutil.copytree(UNFINISHED, tmp_path / "run"))
    settings, stored = folder.record().settings, latest_checkpoint(folder).method
    network = build_network(settings.rules, settings.network)
    method = method_for(settings.stages[2], network, settings.mode)
    method.start(0)
    method.restore(stored)
    games = method.games.in_play.to_arrays()
    names = ("deal", "stream", "deals_drawn", "moves_made", "paid")
    expected = [6838295610210458419, 4957154142264351406, 8, 226, 0]
    assert [games[name][1] for name in names] == expected
    assert games["deck"][1, :4].tolist() == [13, 22, 1, 43]
    assert {name: each.tolist() for name, each in method.state().items()} == {
        name: each.tolist() for name, each in stored.items()
    }


@pytest.mark.slow
def test_a_run_of_version_2_plays_and_goes_on(tmp_path):
    """In useful mode, with a user's network."""
    from trigon_train.training.validation import validation_wins

    folder = RunFolder(shutil.copytree(SAMPLES / "run-v2-unfinished", tmp_path / "run"))
    settings, before = folder.record().settings, folder.curve()
    agent = load(folder.path, network="tests.train.networks:Net")
    assert (agent.mode, settings.device) == ("useful", "auto")
    best = max(point.wins for point in before)
    assert validation_wins(agent, settings.rules, settings.validation.deals) == best
    named = "--set=network.module=tests.train.networks:Net"
    output_of("train", "--out", folder.path, "--resume", named, "--workers", 1)
    assert folder.curve()[:-1] == before
    assert folder.curve()[-1].steps == 512


@pytest.mark.slow
def test_a_run_of_version_3_goes_on(tmp_path):
    """On a task, in onward mode, with a network that looks ahead."""
    folder = RunFolder(shutil.copytree(SAMPLES / "run-v3-unfinished", tmp_path / "run"))
    output_of("train", "--out", folder.path, "--resume", "--workers", 1)
    assert (folder.record().settings.task, load(folder.path).mode) == (
        "Patience/Trigon-v0",
        "onward",
    )
    assert [point.steps for point in folder.curve()] == [0, 64, 128]
    assert list(folder.baselines()) == ["random, onward mode", "heuristic", "solver"]


def test_a_fingerprint_outlasts_a_new_named_game(monkeypatch):
    stages = [{"method": "ppo", "steps": 1}]
    before = Settings(game="klondike,draw=2", stages=stages)
    monkeypatch.setattr(rules, "GAMES", {**rules.GAMES, "draw_two": before.rules})
    after = Settings(game="klondike,draw=2", stages=stages, device="auto")
    assert (after.game, fingerprint(after)) == ("draw_two", fingerprint(before))
    assert fingerprint(RunFolder(UNFINISHED).record().settings) == "94944971da4e18bd"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["suits", "moves"])
@pytest.mark.parametrize("game", ["trigon_left", "chinaman"])
def test_a_policy_gives_the_scores_that_it_gave(kind, game):
    """Holds the features still, since stored weights mean nothing without them."""
    from tests.agents.positions import met_in_play
    from trigon_env.observations.compact import positions_from
    from trigon_env.rules import get_rules

    network = load(SAMPLES / "policies-v1" / f"{game}-{kind}.safetensors", game)._network
    observations, masks = met_in_play(game, "full", games=6, steps=160, every=10)
    scores = network(positions_from(observations, get_rules(game)), masks != 0).detach().numpy()
    recorded = json.loads((SAMPLES / "policies-v1" / "scores.json").read_text())
    np.testing.assert_allclose(scores[masks != 0], recorded[f"{game}-{kind}"], atol=1e-5)


@pytest.mark.slow
def test_a_policy_of_version_3_plays_a_mix_as_it_did():
    """A value network that is told the rules."""
    policy = SAMPLES / "policy-v3-mixes.safetensors"
    played = evaluate([policy], "chinaman,returns=true", deals=20, solver_budget=0, workers=1)
    assert played["agents"][0]["mean_banked"] == 36.1
