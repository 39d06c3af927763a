"""Compiling and caching kernels. These tests compile little more than the shuffle."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numba
import numpy as np
import pytest

import trigon_env
from trigon_env.engine.card_sets import next_to_bank
from trigon_env.engine.streams import random_bits
from trigon_env.jit import cache_folders, linking, pipeline
from trigon_env.jit.cache_folders import UNUSED_DAYS, cache_folder, remove_unused_folders
from trigon_env.jit.compiler import kernel
from trigon_env.jit.on_demand import on_demand, prepare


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
    assert deal_with(package, tmp_path) == (first_deal(), True)
    assert deal_with(package, tmp_path) == (first_deal(), False)
    assert deal_with(package, tmp_path, NUMBA_BOUNDSCHECK="1") == (first_deal(), True)
    callee = package / "engine" / "streams.py"
    callee.write_text(callee.read_text().replace("random_bits(seed, 0)", "random_bits(seed, 1)"))
    deal, compiled = deal_with(package, tmp_path)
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
def test_code_cached_under_another_signature_is_not_run(package, tmp_path):
    wide_deck = (
        "import numpy, trigon_env.engine.deal as d; d.shuffle_deck(numpy.empty(52, int), 0); "
    )
    deal_with(package, tmp_path, wide_deck)
    one, other = tmp_path.rglob("*shuffle_deck*.nbc")
    swapped = one.read_bytes(), other.read_bytes()
    other.write_bytes(swapped[0])
    one.write_bytes(swapped[1])
    assert deal_with(package, tmp_path) == (first_deal(), True)


@pytest.mark.slow
@pytest.mark.ci_only
def test_an_edit_to_a_file_that_a_kernel_cannot_call_keeps_its_cache(package, tmp_path):
    deal_with(package, tmp_path)
    with (package / "solver" / "kings.py").open("a") as file:
        file.write("# edited\n")
    assert deal_with(package, tmp_path) == (first_deal(), False)


def test_an_edit_to_the_compiler_itself_moves_the_cache(package, tmp_path, monkeypatch):
    monkeypatch.setattr(cache_folders, "_package_folder", lambda name: package)
    monkeypatch.setattr(cache_folders, "_read", cache_folders._read.__wrapped__)
    before = cache_folders.cache_folder.__wrapped__(package / "engine" / "deal.py")
    with (package / "jit" / "linking.py").open("a") as file:
        file.write("# edited\n")
    assert cache_folders.cache_folder.__wrapped__(package / "engine" / "deal.py") != before


def test_an_inner_kernel_cannot_be_called_from_python_even_once_it_is_compiled():
    next_to_bank.compile("(int64,)")
    with pytest.raises(TypeError, match="entry=True"):
        next_to_bank(0)


@pytest.mark.slow
@pytest.mark.ci_only
@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.codegen.JITCodeLibrary",
        "del numba.core.environment.lookup_environment",
        "del llvmlite.binding.ObjectFileRef",
    ],
)
def test_a_numba_that_a_patch_does_not_fit_still_deals(package, tmp_path, change):
    first = f"import llvmlite, numba; numba.njit(lambda: 0)(); {change}; "
    assert deal_with(package, tmp_path, first) == (first_deal(), True)


def test_a_kernel_is_compiled_in_numbas_own_way_if_ours_fails(monkeypatch):
    monkeypatch.delattr(linking.Library, "hold")
    offset = 1
    compiled = kernel(entry=True)(lambda number: number + offset)
    assert compiled(2) == 3
    assert not isinstance(compiled.overloads[(numba.int64,)].library, linking.Library)


def test_the_patches_fit_the_installed_numba():
    trigon_env.deal_layout(0)
    versions = trigon_env.layouts.shuffle_deck.overloads.values()
    assert {type(version.library) for version in versions} == {pipeline.Library}
    assert not any(version.library.has_dynamic_globals for version in versions)


def test_a_large_kernel_is_compiled_apart_and_its_errors_reach_the_caller(monkeypatch):
    monkeypatch.setattr(linking, "_LARGE", 0)
    least = 0

    @kernel(allocates=True)
    def inner(number):
        if number < least:
            raise ValueError(number)
        return random_bits(number, 0)

    outer = kernel(entry=True, allocates=True)(lambda number: inner(number))
    assert outer(5) == numba.njit(lambda number: inner(number))(5) != outer(6)
    assert inner.overloads[(numba.int64,)].library.function.machine_code
    with pytest.raises(ValueError, match="-7"):
        outer(-7)


def test_a_kernel_counts_from_the_end_only_by_a_lone_constant(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    numbers, first = np.arange(5), 0
    last_and_nth = kernel(entry=True)(lambda numbers, n: (numbers[-1], numbers[first + n]))
    assert last_and_nth(numbers, 3) == (4, 3)
    with pytest.raises(IndexError):
        last_and_nth(numbers, -2)
    assert numba.njit(lambda numbers, n: numbers[n])(numbers, -2) == 3


def test_running_without_the_compiler_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(ValueError, match="NUMBA_DISABLE_JIT"):
        kernel(entry=True)(lambda: 0)()


def aged(folder, days, read_days_ago=None):
    """A folder with one file, as it would be if it was written so many days ago."""
    written, read = (time.time() - ago * 24 * 3600 for ago in (days, read_days_ago or days))
    (folder / "inner").mkdir(parents=True, exist_ok=True)
    (folder / "inner" / "kernel.nbc").touch()
    os.utime(folder / "inner" / "kernel.nbc", (read, written))
    os.utime(folder, (written, written))
    return folder


def test_only_our_folders_that_are_long_unused_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    root, old = tmp_path / "trigon-env", UNUSED_DAYS + 1
    (tmp_path / "module.py").touch()
    in_use = aged(cache_folder(tmp_path / "module.py"), old)
    cache_folder.__wrapped__(tmp_path / "module.py")  # As a later process does.
    aged(root / "play-0123456789abcdef", old)
    aged(root / "0123456789abcdef", old)
    elsewhere = aged(tmp_path / "0123456789abcdef", old)
    (root / "link-0123456789abcdef").symlink_to(elsewhere)
    kept = {
        in_use,
        root / "link-0123456789abcdef",
        aged(root / "legal-0123456789abcdef", UNUSED_DAYS - 1),
        aged(root / "fedcba9876543210", old, read_days_ago=1),
        aged(root / "notes", old),
    }
    remove_unused_folders(root)
    assert set(root.iterdir()) == kept
    assert (elsewhere / "inner" / "kernel.nbc").exists()


@kernel(entry=True)
def _halved(numbers, index: int) -> int:
    if numbers[index] % 2:
        raise ValueError("odd")
    return numbers[index] // 2


@kernel(entry=True)
def _not_as_annotated(number: int) -> int:
    return number / 2


def test_a_call_on_demand_is_compiled_when_it_is_first_made_or_prepared():
    @kernel(entry=True)
    def caller(numbers, case):
        if case == 1:
            prepare(_halved, numbers, 0)
        if case == 2:
            return on_demand(_not_as_annotated, case)
        return on_demand(_halved, numbers, 0) if case == 3 else -1

    assert (caller(np.array([8]), 0), len(_halved.overloads)) == (-1, 0)
    assert (caller(np.array([8]), 1), len(_halved.overloads)) == (-1, 1)
    assert (caller(np.array([8]), 3), len(_halved.overloads)) == (4, 1)
    with pytest.raises(ValueError, match="odd"):
        caller(np.array([7]), 3)
    with pytest.raises(TypeError, match="_not_as_annotated returns float64"):
        caller(np.array([8]), 2)
