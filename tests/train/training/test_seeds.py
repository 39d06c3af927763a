"""`trigon train --seeds`."""

import json

import pytest

from tests.train.commands import error_of, output_of
from tests.train.tiny import PPO, policy_of, tiny_config, weights_of

pytestmark = pytest.mark.slow


@pytest.mark.ci_only
def test_seeds_on_processes_are_the_single_runs_and_get_a_mean(train, tmp_path):
    config = tiny_config(tmp_path)
    printed = output_of("train", config, "--out", "all", "--seed", 9, "--seeds", 2, "--workers", 2)
    assert "Across 2 seeds (all/seed-9, all/seed-10)" in printed
    train(config, "--out", "one", "--seed", 10)
    single, among = tmp_path / "one", tmp_path / "all" / "seed-10"
    assert (policy_of(among), weights_of(among)) == (policy_of(single), weights_of(single))

    evaluation = json.loads(output_of("eval", "all", "one", "--deals", 200, "--json"))
    (group,) = evaluation["across_seeds"]
    assert group["runs"] == ["all/seed-9", "all/seed-10"]  # A seed counts once.
    assert group["win_rate"] == pytest.approx(
        sum(a["wins"] for a in evaluation["agents"][:2]) / 400
    )
    assert "holds a single run" in error_of("train", config, "--out", "one", "--seeds", 2)


def test_a_folder_of_seeds_takes_more_only_of_its_own_config_and_with_resume(train, tmp_path):
    config, other = tiny_config(tmp_path), tiny_config(tmp_path, PPO | {"epochs": 2}, name="other")
    train(config, "--out", "all", "--seeds", 1)
    more = ("--out", "all", "--seed", 5, "--seeds", 1)
    assert "already holds runs" in error_of("train", config, "--out", "all")
    assert "already holds runs" in error_of("train", config, *more)
    assert "epochs was 1 and is now 2" in error_of("train", other, *more, "--resume")
    train(config, *more, "--resume")
    assert "leave out --seed" in error_of("train", "--out", "all", "--resume", "--seed", 5)

    (tmp_path / "all" / "seed-5" / "evaluation.json").unlink()
    assert "Across 2 seeds (all/seed-0, all/seed-5)" in train("--out", "all", "--resume")
    assert sorted(run.name for run in (tmp_path / "all").iterdir()) == ["seed-0", "seed-5"]
    assert (tmp_path / "all" / "seed-5" / "evaluation.json").exists()
