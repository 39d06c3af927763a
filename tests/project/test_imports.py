"""Imports point one way, and every library that is imported is declared."""

import ast
import re
import sys
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions

import pytest

from tests.project.sources import LAYERS, PYPROJECT, source_files


@cache
def imports():
    """Each import anywhere in the source: the importer's package and file, and the module."""
    found = []
    for path, package in source_files():
        for node in ast.walk(ast.parse(path.read_bytes() if path.suffix == ".py" else "")):
            if isinstance(node, ast.Import):
                found += [(package, path.name, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                found.append((package, path.name, "." * node.level + (node.module or "")))
    return found


def is_in(module, *packages):
    return any(module == package or module.startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize(
    ("package", "may_import"),
    [
        *((layer, LAYERS[: place + 1]) for place, layer in enumerate(LAYERS)),
        ("trigon_env.jit", ["trigon_env.jit", "trigon_env.files"]),
        ("trigon_env.files", ["trigon_env.files", "trigon_env.checks"]),
        ("trigon_env.engine", ["trigon_env.engine", "trigon_env.jit"]),
    ],
)
def test_a_package_imports_only_what_lies_beneath_it(package, may_import):
    ours = [one for one in imports() if is_in(one[0], package) and is_in(one[2], *LAYERS, "tests")]
    assert ours
    assert [one for one in ours if not is_in(one[2], *may_import)] == []


def test_no_imports_go_in_a_circle():
    """Those inside functions and those for type checkers count too."""
    files = {
        package if path.stem == "__init__" else f"{package}.{path.stem}": path
        for path, package in source_files()
        if path.suffix == ".py"
    }
    needs = {module: set() for module in files}
    for module, path in files.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                needs[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                needs[module] |= {name if name in files else node.module for name in inner}
    order = list(TopologicalSorter(needs).static_order())  # Raises an error that names a circle.
    assert order.index("trigon_env.rules") < order.index("trigon_env.envs.single")


def test_no_folders_import_each_other():
    """Nor by way of others. A module at the top of a package counts as a folder of its own."""
    needs = defaultdict(set)
    for package, file, module in imports():
        importer = package if package not in LAYERS else f"{package}.{file.removesuffix('.py')}"
        own, other = (".".join(name.split(".")[:2]) for name in (importer, module))
        if is_in(module, *LAYERS) and own != other:
            needs[own].add(other)
    order = list(TopologicalSorter(needs).static_order())  # Raises an error that names a circle.
    assert order.index("trigon_env.formats") < order.index("trigon_env.envs")
    assert order.index("trigon_agents.results") < order.index("trigon_agents.evaluation")


def test_only_the_commands_import_the_commands():
    importers = {one[:2] for one in imports() if is_in(one[2], "trigon_train.cli")}
    outside = {one for one in importers if not is_in(one[0], "trigon_train.cli")}
    assert outside == {("trigon_train", "__main__.py")}


def test_no_import_is_relative_since_the_compile_cache_would_not_follow_it():
    assert [one for one in imports() if one[2].startswith(".")] == []


def test_every_library_that_is_imported_is_declared():
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project, providers = PYPROJECT["project"], packages_distributions()
    pinned_by_their_users = {"llvmlite", "pydantic-core"}
    declared = set(map(plain, project["dependencies"])) | pinned_by_their_users
    for extra, requirements in project["optional-dependencies"].items():
        declared |= set() if extra == "dev" else set(map(plain, requirements))
    libraries = {one[2].partition(".")[0] for one in imports()}
    installed = (libraries & providers.keys()) - sys.stdlib_module_names - set(LAYERS)
    assert "numba" in installed
    assert [one for one in installed if declared.isdisjoint(map(plain, providers[one]))] == []
