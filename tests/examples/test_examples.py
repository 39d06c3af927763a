"""Each example, run as a user would run it, against the real library."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.optional import require

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"

# The modules that each script needs beyond the package's own dependencies.
SCRIPTS = {
    "minari_dataset.py": ["minari", "h5py", "jax"],
    "rollout_search.py": [],
    "tianshou_dqn.py": ["tianshou"],
    "torchrl_ppo.py": ["torchrl"],
}
TESTED_APART = (
    *("maskable_ppo.py", "baselines.py", "ppo.py", "rllib_ppo.py", "optuna_sweep.py"),
    *("own_agent.py", "tree_search.py", "winning_moves.py", "language_model.py", "grpo.py"),
)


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
    assert names == {*SCRIPTS, *TESTED_APART}
    page = (ROOT / "docs" / "libraries.md").read_text(encoding="utf-8")
    assert [name for name in names if name not in page] == []


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.ci_only
def test_a_script_wins_games_without_an_illegal_move(name, tmp_path):
    require(*SCRIPTS[name])
    script = EXAMPLES / name
    # With this keyword on each environment, an illegal move would end the script with an error.
    environments = re.findall(r"gym\.make\(.*", script.read_text(encoding="utf-8"))
    assert environments
    assert all('illegal="raise"' in call for call in environments)

    last_line = python_output(script, folder=tmp_path).splitlines()[-1]
    result = re.fullmatch(r"won (\d+) of (\d+) games", last_line)
    assert result, last_line
    wins, games = map(int, result.groups())
    assert 0 < wins < games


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
