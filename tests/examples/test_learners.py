"""The PPO in one file, and the script behind the published rows."""

import importlib
import json
import re
import sys

import pytest

from tests.optional import require
from tests.processes import ROOT
from trigon_env import GAMES, TASKS
from trigon_env.rules import environment_id

pytestmark = [pytest.mark.slow, pytest.mark.ci_only]

DRAW_3 = "Patience/KlondikeDraw3-v0"


@pytest.fixture
def example(monkeypatch, tmp_path):
    require("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module


@pytest.fixture
def run(monkeypatch, capfd):
    def printed_by(script, *arguments):
        monkeypatch.setattr(sys, "argv", ["", *map(str, arguments)])
        script.main()
        return capfd.readouterr().out

    return printed_by


@pytest.fixture
def small_ppo(example, monkeypatch):
    ppo = example("ppo")
    monkeypatch.setattr(ppo, "GAMES", dict.fromkeys(ppo.GAMES, 16))
    monkeypatch.setattr(ppo, "ROUND", dict.fromkeys(ppo.ROUND, 4))
    return ppo


def test_ppo_learns(example, run):
    printed = run(example("ppo"), DRAW_3, "--steps", 131_072, "--deals", 500)
    assert float(re.search(r"a score of (\S+)", printed)[1]) > 0.05


@pytest.mark.parametrize("env_id", [*TASKS, *map(environment_id, GAMES)])
def test_ppo_trains_on_any_id_and_plays_legally(small_ppo, env_id):
    envs = small_ppo.make_envs(env_id)
    *_, (steps, network, _) = small_ppo.train(envs, 150, seed=0)
    assert steps == 128
    assert all(weights.isfinite().all() for weights in network.parameters())
    observations, info = envs.reset(seed=1)
    masks = info["action_mask"]
    assert masks[range(16), network.likeliest(observations, masks)].all()


@pytest.mark.parametrize(
    ("env_id", "expected"),
    [
        ("Trigon-v0", r"ppo wins .* of the winnable"),
        ("Chinaman-v0", r"ppo wins [\d.]+% of the deals\n"),
        ("Patience/Mixes-v0", r"ppo wins .* a score of"),
    ],
)
def test_ppo_ends_with_its_result(small_ppo, run, env_id, expected):
    assert re.search(expected, run(small_ppo, env_id, "--steps", 1, "--deals", 30))


def test_the_plain_mlp_learns(example):
    baselines, task = example("baselines"), "Patience/ThumbAndPouch-v0"
    *_, (_, policy) = baselines.ROWS["mlp"].train(task, 131_072, 0)
    assert baselines.validation_wins(policy, task, 500, 0) > 0.55  # Random play wins 40%.


@pytest.mark.parametrize(("key", "track"), [("ppo", "sample"), ("planner", "planning")])
def test_a_row_is_saved_with_its_curves_and_goes_on_from_kept_runs(
    key, track, example, run, monkeypatch, tmp_path
):
    baselines = example("baselines")
    monkeypatch.setattr(baselines, "LONGEST_ROUND", 8192)
    monkeypatch.setitem(baselines.ROWS, key, baselines.ROWS[key]._replace(curve_deals=5))
    short = [key, "--task", DRAW_3, "--steps", 10_000, "--deals", 30, "--out", tmp_path]
    run(baselines, *short, "--seeds", 1)
    printed = run(baselines, *short, "--seeds", 2)
    assert "seed 0: trained already" in printed
    assert re.findall(r"seed (\d): \d+ CPU seconds", printed) == ["1"]

    row = json.loads((tmp_path / f"{key}.json").read_text())
    assert (row["name"], row["track"]) == (baselines.ROWS[key].name, track)
    assert (row["deals"], row["steps"]) == (30, 8192)
    assert [curve[-1][0] for curve in row["tasks"][DRAW_3]["curves"]] == [8192, 8192]


def test_a_row_may_not_pass_the_budget_of_steps(example, run, capfd):
    with pytest.raises(SystemExit):
        run(example("baselines"), "ppo", "--steps", 2_000_001)
    assert "the track's 2,000,000" in capfd.readouterr().err
