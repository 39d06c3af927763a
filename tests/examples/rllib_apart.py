"""RLlib pins Gymnasium, so .ci/run installs it apart and names this file."""

import re

from tests.examples.test_examples import EXAMPLES, python_output


def test_rllib_trains_on_planes_and_wins_games_without_an_illegal_move(tmp_path, monkeypatch):
    # These keep Ray on loopback. Without the file, it asks the clouds' metadata servers where it
    # runs, even with its usage statistics off.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")

    printed = python_output(EXAMPLES / "rllib_ppo.py", folder=tmp_path)
    assert 0 < int(re.search(r"won (\d+) of 200 games", printed)[1]) < 200
