"""The cache of compiled kernels. These tests compile only the shuffle, which is small."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trigon_env
from trigon_env.engine.card_sets import next_to_bank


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
def test_it_needs_no_writable_cache_and_writes_nothing_into_the_install(package, tmp_path):
    # Permissions do not stop root, but nobody can make a folder inside a file.
    (tmp_path / "file").touch()
    files = set(tmp_path.rglob("*"))
    assert deal_with(package, tmp_path / "file" / "cache") == (first_deal(), True)
    assert set(tmp_path.rglob("*")) == files


@pytest.mark.slow
def test_a_cache_with_no_room_is_done_without(package, tmp_path):
    pytest.importorskip("resource")
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert deal_with(package, tmp_path, no_room) == (first_deal(), True)


@pytest.mark.slow
def test_a_damaged_cache_is_compiled_anew(package, tmp_path):
    deal_with(package, tmp_path)
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(b"")  # As a power cut leaves a file that was never synced.
    assert deal_with(package, tmp_path) == (first_deal(), True)
    assert deal_with(package, tmp_path) == (first_deal(), False)


@pytest.mark.slow
def test_code_cached_under_another_signature_is_not_run(package, tmp_path):
    wide_deck = (
        "import numpy, trigon_env; trigon_env.layouts.shuffle_deck(numpy.empty(52, int), 0); "
    )
    deal_with(package, tmp_path, wide_deck)
    one, other = tmp_path.rglob("*shuffle_deck*.nbc")
    swapped = one.read_bytes(), other.read_bytes()
    other.write_bytes(swapped[0])
    one.write_bytes(swapped[1])
    assert deal_with(package, tmp_path) == (first_deal(), True)


@pytest.mark.slow
def test_an_edit_to_a_file_that_a_kernel_cannot_call_keeps_its_cache(package, tmp_path):
    deal_with(package, tmp_path)
    with (package / "solver" / "kings.py").open("a") as file:
        file.write("# edited\n")
    assert deal_with(package, tmp_path) == (first_deal(), False)


def test_an_inner_kernel_cannot_be_called_from_python_even_once_it_is_compiled():
    next_to_bank.compile("(int64,)")
    with pytest.raises(TypeError, match="entry=True"):
        next_to_bank(0)
