"""Each example, run as a user would run it, against the real library."""

import json
import math
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.optional import require

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"

GUESSES = range(1000, 1020)  # Others than those of the search.

# Runs a script, and then prints what the environment and the optimiser saw of it.
WATCHED = """
import json, runpy, sys
from torch.optim.optimizer import register_optimizer_step_post_hook
from trigon_env import TrigonEnv
seen, step = {"masked": 0, "won": [], "gradients": []}, TrigonEnv.step
def watched_step(env, action):
    seen["masked"] += not env.action_masks()[int(action)]
    *_, ended, _, info = result = step(env, action)
    seen["won"] += [bool(info["is_success"])] if ended else []
    return result
def watched_update(optimiser, *_):
    seen["gradients"].append(float(optimiser.param_groups[0]["params"][0].grad.norm()))
TrigonEnv.step = watched_step
register_optimizer_step_post_hook(watched_update)
runpy.run_path(sys.argv[1])
print(json.dumps(seen))
"""


def python_output(*arguments, folder):
    # Tiny networks gain nothing from threads, which would fight the other test workers.
    settings = {"OMP_NUM_THREADS": "1", "MINARI_DATASETS_PATH": str(folder / "minari")}
    process = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_every_example_is_tested_and_documented():
    names = {path.name for path in EXAMPLES.glob("*.py")}
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py"))
    assert [name for name in names if not re.search(rf'[".]{name[:-3]}(\.py"|"|:)', tests)] == []
    page = (ROOT / "docs" / "libraries.md").read_text(encoding="utf-8")
    assert [name for name in names if name not in page] == []


@pytest.mark.parametrize("name", ["tianshou_dqn.py", "torchrl_ppo.py"])
@pytest.mark.ci_only
def test_a_learner_obeys_the_mask_takes_gradient_steps_and_reports_its_true_wins(name, tmp_path):
    """They train too briefly to beat random play, so this holds them to their wiring."""
    require(name.partition("_")[0])
    printed = python_output("-c", WATCHED, EXAMPLES / name, folder=tmp_path).splitlines()
    wins, games = map(int, re.fullmatch(r"won (\d+) of (\d+) games", printed[-2]).groups())
    seen = json.loads(printed[-1])
    assert seen["masked"] == 0
    assert len(seen["won"]) >= games >= 100
    assert sum(seen["won"][-games:]) == wins
    assert len(seen["gradients"]) >= 16
    assert all(0 < size < math.inf for size in seen["gradients"])


@pytest.mark.ci_only
def test_the_data_set_holds_the_experts_games_and_values(tmp_path):
    require("minari", "h5py", "jax")
    printed = python_output(EXAMPLES / "minari_dataset.py", folder=tmp_path)
    expected, wins, games = map(float, re.findall(r"\d[\d.]*", printed)[-3:])
    assert games == 20
    assert wins >= 6  # Random play wins about one.
    assert abs(wins - expected) < 5


@pytest.mark.ci_only
def test_the_rollout_search_finds_the_better_actions_without_seeing_hidden_cards():
    script = runpy.run_path(str(EXAMPLES / "rollout_search.py"))
    env, best_action, gains = script["env"].unwrapped, script["best_action"], []
    for deal in range(100, 300):
        mask = env.reset(options={"deal": deal})[1]["action_mask"]
        if mask.sum() > 1:
            position = env.save_position()
            banked = {
                action: np.mean(
                    [script["cards_banked_after"](position, action, g) for g in GUESSES]
                )
                for action in np.flatnonzero(mask)
            }
            script["imagined"].action_space.seed(deal)
            chosen = best_action(position, mask)
            gains.append(banked[chosen] - np.mean([*banked.values()]))
            env.reshuffle_unseen(seed=deal)
            script["imagined"].action_space.seed(deal)
            assert best_action(env.save_position(), mask) == chosen
    assert np.mean(gains) > 3 * np.std(gains) / math.sqrt(len(gains))


@pytest.mark.ci_only
def test_the_ten_lines_learn(tmp_path):
    require("sb3_contrib")
    script = EXAMPLES / "maskable_ppo.py"
    assert len(script.read_text(encoding="utf-8").splitlines()) <= 10
    mine, random = map(float, re.findall(r"([\d.]+)%", python_output(script, folder=tmp_path)))
    assert mine > random + 7


@pytest.mark.ci_only
def test_the_sweep_finds_settings_that_learn(tmp_path):
    require("optuna", "torch")
    printed = python_output(EXAMPLES / "optuna_sweep.py", folder=tmp_path)
    assert float(re.search(r"learning_rate.* wins ([\d.]+)%", printed)[1]) > 13
    assert list(tmp_path.iterdir()) == []


@pytest.mark.ci_only
def test_the_users_own_agent_plays_legally_in_trigon_eval():
    factory = "examples.own_agent:make_agent"
    # -P keeps the current folder off the path, as the `trigon` script does.
    command = ["-P", "-m", "trigon_train", "eval", factory, "--deals", "2000", "--json"]
    agents = json.loads(python_output(*command, folder=ROOT))["agents"]
    (own,) = (agent for agent in agents if agent["name"] == factory)
    assert own["wins"] > 200
    assert own["illegal_games"] == 0
