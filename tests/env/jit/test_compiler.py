"""Compiling and caching kernels. These tests compile little more than the shuffle."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import filelock
import numba
import pytest
from numba.core import event
from numba.core.caching import IndexDataCacheFile

import trigon_env
from tests.processes import ROOT
from tests.project.sources import source_files
from tests.releases.frozen_games import recorded
from trigon_env.engine.card_sets import next_to_bank
from trigon_env.files.caches import UNUSED_DAYS
from trigon_env.jit import caching, shortcuts
from trigon_env.jit.caching import cache_folder
from trigon_env.jit.compiler import kernel
from trigon_env.jit.locking import lock_of
from trigon_env.jit.on_demand import on_demand, prepare

PLAY_WITHOUT_SHORTCUTS = """
import json, numba.core.cpu
del numba.core.cpu.CPUTargetOptions
from tests.releases.frozen_games import record
from trigon_env.jit import shortcuts
print(json.dumps([shortcuts.AVAILABLE, record("Trigon-v0", "decisions")]))
"""
TWO_KERNELS = """
from trigon_env.jit.compiler import kernel
@kernel()
def inner(number): return 2 * number
@kernel(entry=True)
def outer(number): return inner(number) + 1
"""


@pytest.fixture
def package(tmp_path):
    source = Path(trigon_env.__file__).parent
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "site" / "trigon_env", ignore=ignore)


def first_deal():
    return f"{trigon_env.deal_layout(0)}\n"


def deal_with(package, cache, first="", **variables):
    """What a copy of the package deals, and whether it said that it was compiling."""
    done = subprocess.run(
        [sys.executable, "-B", "-c", f"{first}import trigon_env; print(trigon_env.deal_layout(0))"],
        cwd=package.parent,
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_BOUNDSCHECK": "0"} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.count("compiling") == 1


@pytest.mark.slow
@pytest.mark.ci_only
def test_the_cache_is_used_until_a_callee_in_another_file_changes(package, tmp_path):
    beside_the_source = {"NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}
    assert deal_with(package, tmp_path, **beside_the_source) == (first_deal(), True)
    assert deal_with(package, tmp_path) == (first_deal(), False)
    assert deal_with(package, tmp_path, NUMBA_BOUNDSCHECK="1") == (first_deal(), True)
    callee = package / "engine" / "streams.py"
    callee.write_text(callee.read_text().replace("random_bits(seed, 0)", "random_bits(seed, 1)"))
    deal, compiled = deal_with(package, tmp_path, **beside_the_source)
    assert compiled
    assert deal != first_deal()


@pytest.mark.slow
@pytest.mark.ci_only
def test_it_needs_no_writable_cache_and_writes_nothing_into_the_install(package, tmp_path):
    # Permissions do not stop root, but nobody can make a folder inside a file.
    (tmp_path / "file").touch()
    files = set(tmp_path.rglob("*"))
    assert deal_with(package, tmp_path / "file" / "cache") == (first_deal(), True)
    assert set(tmp_path.rglob("*")) == files


@pytest.mark.slow
@pytest.mark.ci_only
def test_a_cache_with_no_room_is_done_without(package, tmp_path):
    pytest.importorskip("resource")
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert deal_with(package, tmp_path, no_room) == (first_deal(), True)


@pytest.mark.slow
@pytest.mark.ci_only
def test_a_damaged_cache_is_compiled_anew(package, tmp_path):
    deal_with(package, tmp_path)
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(b"")  # As a power cut leaves a file that was never synced.
    assert deal_with(package, tmp_path) == (first_deal(), True)
    assert deal_with(package, tmp_path) == (first_deal(), False)


@pytest.mark.slow
@pytest.mark.ci_only
def test_an_edit_to_a_file_that_a_kernel_cannot_call_keeps_its_cache(package, tmp_path):
    deal_with(package, tmp_path)
    with (package / "solver" / "kings.py").open("a") as file:
        file.write("# edited\n")
    assert deal_with(package, tmp_path) == (first_deal(), False)


def test_an_edit_to_the_compiler_itself_moves_the_cache(package, monkeypatch):
    monkeypatch.setattr(caching, "_package_folder", lambda name: package)
    monkeypatch.setattr(caching, "_read", caching._read.__wrapped__)
    before = cache_folder(package / "engine" / "deal.py")
    with (package / "jit" / "shortcuts.py").open("a") as file:
        file.write("# edited\n")
    assert cache_folder(package / "engine" / "deal.py") != before


def test_another_processor_has_another_folder(monkeypatch):
    monkeypatch.setattr(caching, "_processor", caching._processor.__wrapped__)
    folders = {cache_folder(Path(__file__))}
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: "another")
    folders.add(cache_folder(Path(__file__)))
    monkeypatch.setattr(numba.config, "CPU_FEATURES", "-avx2")
    assert len(folders | {cache_folder(Path(__file__))}) == 3


def test_each_signature_is_saved_under_the_lock_of_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (source := tmp_path / "sums.py").write_text(TWO_KERNELS)
    save, locked = IndexDataCacheFile.save, []

    def is_locked():
        rival = lock_of(cache_folder(source))
        try:
            with rival.acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True

    def watched(file, key, data):
        save(file, key, data)
        locked.append(is_locked())

    monkeypatch.setattr(IndexDataCacheFile, "save", watched)
    monkeypatch.syspath_prepend(tmp_path)
    outer = importlib.import_module("sums").outer
    assert (outer(1), outer(0.25)) == (3, 1.5)
    assert locked == [True] * 4
    assert not is_locked()


def test_an_inner_kernel_cannot_be_called_from_python_even_once_it_is_compiled():
    assert kernel(entry=True)(lambda banked: next_to_bank(banked))(0).bit_count() == 4
    with pytest.raises(TypeError, match="entry=True"):
        next_to_bank(0)


@pytest.mark.slow
@pytest.mark.ci_only
def test_a_numba_without_the_private_names_plays_the_same_games():
    """Decisions mode has inner, entry and on-demand kernels."""
    command = [sys.executable, "-c", PLAY_WITHOUT_SHORTCUTS]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [False, recorded()["Trigon-v0", "decisions"]]


def test_the_shortcuts_fit_the_installed_numba():
    assert shortcuts.AVAILABLE


def test_only_the_shortcuts_name_numbas_undocumented_parts():
    documented = ("from numba.core import event", "from numba.core.cgutils import")
    names = re.compile(r"^.*(?:numba\.core|_nrt|no_cpython_wrapper).*$", re.MULTILINE)
    users = {
        path.name
        for path, _ in source_files()
        if path.suffix == ".py"
        for line in names.findall(path.read_text(encoding="utf-8"))
        if not line.startswith(documented)
    }
    assert users == {"shortcuts.py"}


def test_running_without_the_compiler_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(ValueError, match="NUMBA_DISABLE_JIT"):
        kernel(entry=True)(lambda: 0)()


def aged(folder, days):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.nbc").touch()
    os.utime(folder, (time.time() - days * 24 * 3600,) * 2)
    return folder


def test_only_our_folders_that_are_long_unused_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    root, old = tmp_path / "trigon-env", UNUSED_DAYS + 1
    (tmp_path / "module.py").touch()
    caching._open_root(root)
    in_use = aged(cache_folder(tmp_path / "module.py"), old)
    caching._usable_folder(tmp_path / "module.py")  # As a later process does.
    aged(root / "play-0123456789abcdef", old)
    elsewhere = aged(tmp_path / "play-0123456789abcdef", old)
    (root / "link-0123456789abcdef").symlink_to(elsewhere)
    kept = {
        in_use,
        root / "link-0123456789abcdef",
        aged(root / "legal-0123456789abcdef", UNUSED_DAYS - 1),
        aged(root / "notes", old),
    }
    caching._open_root.__wrapped__(root)
    assert set(root.glob("*/")) == kept
    assert (elsewhere / "kernel.nbc").exists()


def test_a_kernel_on_demand_is_compiled_when_it_is_first_called_or_prepared():
    divisor = 2  # A closure is never cached, so each compilation shows.

    @on_demand(int, returns=int)
    def halved(number):
        return number // divisor

    @on_demand(int, returns=int)
    def doubled(number):
        return number * divisor

    caller = kernel(entry=True)(lambda number: halved(number) if number > 0 else doubled(number))
    prepare(doubled)
    with event.install_recorder("numba:run_pass") as passes:
        assert caller(-3) == -6
        before = len(passes.buffer)
        assert (caller(-4), len(passes.buffer)) == (-8, before)
        assert caller(8) == 4
        assert len(passes.buffer) > before
