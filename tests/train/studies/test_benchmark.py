"""The benchmark counts the steps that it makes, and divides the right figures."""

import itertools
import time

import pytest

from tests.optional import require
from tests.train.commands import output_of
from tests.train.tiny import tiny_config
from trigon_env import GAMES, TASKS, TrigonEnv, TrigonVectorEnv
from trigon_train.studies import benchmark, costs, replays
from trigon_train.training.config_file import read_config

pytestmark = pytest.mark.slow

DRAW_3 = "Patience/KlondikeDraw3-v0"


def rows_printed(*arguments):
    lines = output_of("study", "benchmark", *arguments).replace(",", "").splitlines()
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    return {name: rest for name, *rest in cells}


def steps_made(monkeypatch, kind, replay):
    """What `replay` counts, and what each call of `step` gave meanwhile."""
    results, step = [], kind.step
    monkeypatch.setattr(kind, "step", lambda *given: results.append(step(*given)) or results[-1])
    return replay(), results


def test_a_rate_is_that_of_the_paths_quickest_round():
    seconds = itertools.accumulate([0, 4, 0, 10, 0, 2, 0, 20])  # Taken in turns.
    rates = benchmark.best_rates({"a": lambda: 100, "b": lambda: 30}, 2, seconds.__next__)
    assert rates == {"a": 50, "b": 3}


def test_a_batch_replays_legal_moves_and_counts_no_step_that_only_deals(monkeypatch):
    replay = replays.vector(DRAW_3, 16, 100, dtype="uint8")
    counted, results = steps_made(monkeypatch, TrigonVectorEnv, replay)
    endings = sum(terminated.sum() for _, _, terminated, _, _ in results[:-1])
    assert endings > 16 and counted == 16 * 100 - endings
    assert results[0][0].dtype == "uint8" and not any(info["illegal"].any() for *_, info in results)


def test_one_game_replays_legal_moves_and_counts_them(monkeypatch):
    counted, results = steps_made(monkeypatch, TrigonEnv, replays.single("chinaman", 300))
    assert counted == len(results) >= 300 and not any(info["illegal"] for *_, info in results)


def test_the_tasks_are_summed_up_by_geometric_mean_and_slowest(monkeypatch):
    """Each task makes twice the steps of the one before; 16,384 games make half as many."""

    def rates(paths, rounds):
        return {name: replay() for name, replay in paths.items()}

    def vector(task, games, steps, dtype):
        return lambda: (
            2 ** TASKS.index(task) * (3 if dtype == "uint8" else 1) * (20 if games == 1024 else 10)
        )

    monkeypatch.setattr(benchmark, "best_rates", rates)
    monkeypatch.setattr(replays, "open_spiel", lambda steps: lambda: 10)
    monkeypatch.setattr(replays, "vector", vector)
    monkeypatch.setattr(replays, "jax_scan", lambda *given, dtype: lambda: 60)
    rows = rows_printed("tasks")
    assert rows["Slowest"] == rows[TASKS[0]] == ["2.0", "6.0", "3.0"]
    assert rows["Geometric mean"] == [f"{first * 2**3.5:.1f}" for first in (2, 6, 3)]
    assert rows_printed("scan")[TASKS[1]] == ["1.50", "0.50"]


@pytest.mark.ci_only
def test_the_real_paths_run_and_are_set_beside_open_spiel():
    require("pyspiel", "pgx", "torch")
    rows = rows_printed("batches", "threads", "others", "evaluate", "--quick")
    peer = float(rows[benchmark.PEER][0])  # That of the last table.
    others = [name for name in rows if "one game" in name or "JAX" in name]
    assert len(others) == len(GAMES) + 2 and "unlike work" in others[-1]
    for name in others:
        rate, ratio = map(float, rows[name])
        assert ratio == pytest.approx(rate / peer, abs=0.06)
    assert {f"{game} 1024 games" for game in GAMES} <= rows.keys()
    assert rows[f"{DRAW_3} uint8"][0] == "8192" and rows["Work"][-1] == "Two processes"


def test_start_up_is_timed_first_on_an_empty_cache_and_then_on_that_one(monkeypatch, tmp_path):
    program = (
        "import os, pathlib, time\n"
        "kernels = pathlib.Path(os.environ['NUMBA_CACHE_DIR'], 'kernels')\n"
        f"print(len(list(kernels.parent.iterdir())), file=open({str(tmp_path / 'log')!r}, 'a'))\n"
        "kernels.exists() or time.sleep(0.5); kernels.touch()"
    )
    monkeypatch.setattr(costs, "_FIRST_STEP", program)  # Compiling would take many seconds.
    assert costs.start_up(2).empty_cache > 0.5
    assert (tmp_path / "log").read_text().split() == ["0", "1", "1"]


@pytest.mark.ci_only
def test_a_first_run_gives_the_trained_policys_share(train, monkeypatch):
    monkeypatch.setattr(costs, "_CACHE_VARIABLE", "UNUSED")  # Keeps the warm cache.
    assert 0.6 < costs.first_run("smoke", 2000).share_of_winnable < 0.95  # Not of all deals.


@pytest.mark.ci_only
def test_a_command_is_measured_and_its_failure_is_reported():
    assert costs.command_cost("solve", "--deals", "8").peak_bytes > 10**7
    with pytest.raises(ChildProcessError, match="trigon fly failed"):
        costs.command_cost("fly")


@pytest.mark.ci_only
def test_the_environments_share_of_training_is_the_time_in_its_steps(train, tmp_path, monkeypatch):
    """On a clock that moves only in a step, the share is whole."""
    tiny, now, step = (
        read_config(str(tiny_config(tmp_path, mode="full"))),
        [0],
        TrigonVectorEnv.step,
    )
    monkeypatch.setattr(costs, "read_config", lambda name: tiny)
    monkeypatch.setattr(
        TrigonVectorEnv, "step", lambda *given: now.append(len(now)) or step(*given)
    )
    monkeypatch.setattr(time, "perf_counter", lambda: now[-1])
    assert costs.environment_share(1) == 1
