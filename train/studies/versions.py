"""Running this code, or the last release's, in a new process."""

import os
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

RELEASE_COMMIT = "081e98d"


class Version(NamedTuple):
    packages: Path | None = None  # A folder to import from, ahead of what is installed.
    kernels: Path | None = None  # A compile cache, in place of the user's.

    def python(self, *arguments: str) -> list[str]:
        # -P, since the working folder may hold packages of the same names.
        return [sys.executable, "-P", *arguments]

    def variables(self) -> dict[str, str]:
        variables = dict(os.environ)
        if self.packages:
            paths = [str(self.packages), variables.get("PYTHONPATH")]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        if self.kernels:
            variables["NUMBA_CACHE_DIR"] = str(self.kernels)
        return variables

    @contextmanager
    def with_empty_cache(self) -> Iterator["Version"]:
        with tempfile.TemporaryDirectory() as kernels:
            yield self._replace(kernels=Path(kernels))


@contextmanager
def release_from_git() -> Iterator[Version]:
    """The release, from the clone that holds this code, or else the working folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _export(RELEASE_COMMIT, folder / "source.zip")
        with zipfile.ZipFile(folder / "source.zip") as archive:
            archive.extractall(folder / "source")
        project = tomllib.loads((folder / "source" / "pyproject.toml").read_text("utf-8"))
        (folder / "packages").mkdir()
        for package, source in sorted(project["tool"]["setuptools"]["package-dir"].items()):
            (folder / "source" / source).rename(folder.joinpath("packages", *package.split(".")))
        release = Version(folder / "packages", folder / "kernels")
        # As an install would, so that the first timed import does not pay for it.
        subprocess.run(release.python("-m", "compileall", "-q", str(release.packages)), check=True)
        yield release


def _export(commit: str, path: Path) -> None:
    for inside in (Path(__file__).parent, Path.cwd()):
        top = _git(inside, "rev-parse", "--show-toplevel")
        if top and _git(top, "archive", "--output", str(path), commit) is not None:
            return
    raise ValueError(f"comparing with the release needs a git clone that has the commit {commit}")


def _git(folder: Path | str, *words: str) -> str | None:
    done = subprocess.run(["git", "-C", folder, *words], capture_output=True, text=True)
    return None if done.returncode else done.stdout.strip()
