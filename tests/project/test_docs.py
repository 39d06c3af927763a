"""The docs' Python examples run, and their links lead somewhere."""

import re
import sys
import textwrap
from types import ModuleType

import pytest
from gymnasium.error import DependencyNotInstalled

from tests.project.sources import LAYERS, PAGES

BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
TRAINS = re.compile(r"\b(torch|sb3_contrib|stable_baselines3|trigon_train)\b")


def examples(page):
    """Each block, after as many empty lines as make a traceback point into the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        for block in BLOCK.finditer(text)
    ]


def case(page):
    slow = [pytest.mark.slow, pytest.mark.ci_only] if TRAINS.search("".join(examples(page))) else []
    return pytest.param(page, id=page.name, marks=slow)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    script = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    try:
        for example in examples(page):
            exec(compile(example, str(page), "exec"), vars(script))
    except ModuleNotFoundError as error:
        if error.name is None or error.name.startswith(LAYERS):
            raise
        pytest.skip(f"{error.name} not installed; `make install` installs every extra")
    except DependencyNotInstalled as error:
        pytest.skip(str(error))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
