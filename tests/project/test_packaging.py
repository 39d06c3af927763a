"""An install holds all of the source, and the files that describe the project agree."""

import re

from tests.processes import ROOT
from tests.project.sources import PYPROJECT, source_files

SETUPTOOLS = PYPROJECT["tool"]["setuptools"]


def test_every_folder_is_listed_as_a_package():
    assert set(SETUPTOOLS["packages"]) == {package for _, package in source_files()}


def test_every_file_that_is_not_code_is_package_data():
    patterns = ["*.py", *SETUPTOOLS["package-data"]["*"]]
    assert [path for path, _ in source_files() if not any(map(path.match, patterns))] == []


def test_every_dependency_has_a_tested_version():
    project = PYPROJECT["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    needed = {re.match(r"[\w-]+", one)[0] for requirements in lists for one in requirements}
    pins = (ROOT / "constraints.txt").read_text(encoding="utf-8")
    assert set(re.findall(r"^([\w-]+)==", pins, re.MULTILINE)) == needed - {project["name"]}


def test_the_citation_is_of_this_version():
    citation = (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\nversion: {PYPROJECT['project']['version']}\n" in citation
