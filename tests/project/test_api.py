"""docs/api.md lists each public name, with the arguments that it has."""

import importlib
import inspect
import operator
import re

import pytest

from tests.optional import require
from tests.processes import ROOT
from tests.project.sources import LAYERS

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def entries(package):
    """Each name in the first column of the package's tables, with its arguments if given."""
    section = PAGE.partition(f"\n## {package}\n")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE)
    return re.findall(r"`([\w.]+)(\(.*?\))?`", " ".join(cells))


def arguments_of(function):
    parameters = inspect.signature(function).parameters.values()
    plain = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return str(inspect.Signature(plain))


@pytest.mark.parametrize("package", LAYERS)
def test_the_names_are_those_of_all(package):
    names = [name for name, _ in entries(package) if "." not in name]
    assert sorted(names) == sorted(importlib.import_module(package).__all__)


@pytest.mark.parametrize("package", LAYERS)
def test_the_arguments_are_those_of_the_code(package):
    if package == "trigon_train":
        require("sb3_contrib", "tensorboard", "filelock")
    for name, arguments in entries(package):
        named = operator.attrgetter(name)(importlib.import_module(package))
        if arguments:
            assert arguments_of(named).startswith(arguments.removesuffix("...)")), name
