"""The parts of `trigon study benchmark` run. No test depends on how fast."""

import subprocess

import pytest

from tests.optional import require
from tests.processes import ROOT
from tests.train.commands import error_of, output_of
from tests.train.tiny import tiny_config
from trigon_env import GAMES, TASKS
from trigon_train.studies import benchmark, costs, versions
from trigon_train.studies.versions import Version, release_from_git
from trigon_train.training.config_file import read_config

pytestmark = pytest.mark.slow


@pytest.fixture
def stand_ins(monkeypatch):
    """The release takes twice as long over whole programs."""

    def slowness(version):
        return 2 if version.packages else 1

    monkeypatch.setattr(costs, "start_up", lambda one, _: costs.StartUp(9 * slowness(one), 0.5))
    monkeypatch.setattr(
        costs, "first_run", lambda one, *_: costs.FirstRun(40 * slowness(one), 0.86)
    )
    monkeypatch.setattr(costs, "environment_share", lambda rounds: 0.125)
    monkeypatch.setattr(costs, "command_cost", lambda *words: costs.Cost(2.0, 345_000_000))


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder whose commit, tagged as the release, has a package that says who it is."""
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "__init__.py").write_text("print('the release')")
    (tmp_path / "pyproject.toml").write_text("[tool.setuptools.package-dir]\ntrigon_env = 'source'")
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Release"], ["tag", "old-release"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(versions, "RELEASE_COMMIT", "old-release")


@pytest.mark.ci_only
def test_the_command_prints_every_path(stand_ins, monkeypatch):
    require("pyspiel", "torch")
    step_rates = benchmark.step_rates
    monkeypatch.setattr(
        benchmark, "step_rates", lambda paths, *_: step_rates(paths, 0.001, 1, None)
    )
    printed = output_of("study", "benchmark", "--quick")
    paths = [f"{game}, {size}" for game in GAMES for size in ("one game", "1,024 games")]
    others = ("onward mode, planes", "1,024 positions", "CartPole", "every core busy", "Own loop")
    for words in (
        *paths,
        *TASKS,
        *others,
        benchmark.PEER,
        "0.5 s",
        "40.0 s",
        "86.00%",
        "12.5%",
        "345",
    ):
        assert words in printed


def test_only_the_chosen_parts_run_and_the_release_stands_beside_them(stand_ins, clone):
    rows = output_of("study", "benchmark", "start", "--release").replace(" ", "").split()
    assert rows[2:] == ["|Emptycache|9.0s|18.0s|0.50|", "|Warmcache|0.5s|0.5s|1.00|"]


def test_the_release_runs_its_own_code_in_any_folder(clone):
    with release_from_git() as release:
        command = release.python("-c", "import trigon_env")
        printed = subprocess.check_output(command, env=release.variables(), cwd=ROOT, text=True)
    assert printed == "the release\n"


def test_a_clone_without_the_release_is_refused(monkeypatch):
    monkeypatch.setattr(versions, "RELEASE_COMMIT", "no-such-commit")
    assert "needs a git clone" in error_of("study", "benchmark", "--release")


@pytest.mark.ci_only
def test_another_version_is_timed_on_the_paths_that_it_has():
    paths = {name: benchmark.Path("bare_copy", 1, {}, name == "old") for name in ("old", "new")}
    rates = benchmark.step_rates(paths, 1, 1, Version())
    assert min(*rates["old"], rates["new"].now) > 0
    assert rates["new"].release is None


def test_start_up_is_measured_first_with_an_empty_cache(monkeypatch):
    program = (
        "import os, pathlib; cache = pathlib.Path(os.environ['NUMBA_CACHE_DIR'], 'kernels')\n"
        "assert cache.exists() or not any(cache.parent.iterdir())\ncache.touch()"
    )
    monkeypatch.setattr(costs, "_FIRST_STEP", program)  # Compiling would take many seconds.
    assert min(costs.start_up(Version(), 2)) > 0


@pytest.mark.ci_only
def test_a_first_run_gives_the_trained_policys_share(train, monkeypatch):
    monkeypatch.setattr(Version, "variables", lambda version: None)  # Keeps the warm cache.
    seconds, share = costs.first_run(Version(), "smoke", 1000)
    assert seconds > 0
    assert 0 < share < 1


@pytest.mark.ci_only
def test_a_command_is_measured_and_its_failure_is_reported():
    require("psutil")
    assert costs.command_cost("solve", "--deals", "8").peak_bytes > 10**7
    with pytest.raises(ChildProcessError, match="trigon fly failed"):
        costs.command_cost("fly")


@pytest.mark.ci_only
def test_the_environments_share_of_training_is_a_share(train, tmp_path, monkeypatch):
    tiny = read_config(str(tiny_config(tmp_path, mode="full")))
    monkeypatch.setattr(costs, "read_config", lambda name: tiny)
    assert 0 < costs.environment_share(1) < 1
