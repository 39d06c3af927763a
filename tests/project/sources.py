"""The project's own files."""

import tomllib

from tests.processes import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
FOLDERS = PYPROJECT["tool"]["setuptools"]["package-dir"]
LAYERS = ("trigon_env", "trigon_agents", "trigon_train")  # Each may import those before it.
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def source_files():
    """Each file that an install should hold, with the package that it belongs to."""
    for package, folder in FOLDERS.items():
        for path in sorted((ROOT / folder).rglob("*")):
            inner = path.relative_to(ROOT / folder).parts
            if path.is_file() and "__pycache__" not in inner and not path.name.startswith("."):
                yield path, ".".join([package, *inner[:-1]])
