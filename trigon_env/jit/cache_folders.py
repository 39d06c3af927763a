"""Where compiled kernels are kept, and for how long.

A module's folder is named by all the source that its kernels could call, so an edit or an upgrade
leaves it behind. Folders that nothing has used for a month are removed.
"""

import hashlib
import importlib.util
import os
import re
import shutil
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

UNUSED_DAYS = 30

_IMPORT = re.compile(rb"^ *from (trigon_\w+|tests)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
# Version 0.1 named its folders by the hash alone.
_FOLDER_NAME = re.compile(r"(\w+-)?[0-9a-f]{16}")


@cache
def cache_folder(source: Path) -> Path:
    """The folder for a module's kernels, which from now on counts as in use."""
    reached, waiting = {source}, [source]
    while waiting:
        new = _read(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    digest = hashlib.sha256(b"".join(sorted(_read(path)[0] for path in reached)))
    folder = _cache_root() / f"{source.stem}-{digest.hexdigest()[:16]}"
    with suppress(OSError):
        os.utime(folder)
    return folder


def remove_unused_folders(root: Path) -> None:
    oldest = time.time() - UNUSED_DAYS * 24 * 3600
    with suppress(OSError):
        for folder in root.iterdir():
            with suppress(OSError):  # Another process may be removing it too.
                if _FOLDER_NAME.fullmatch(folder.name) and not _used_since(folder, oldest):
                    shutil.rmtree(folder)  # It refuses a file or a link.


def _used_since(folder: Path, moment: float) -> bool:
    if folder.stat().st_mtime > moment:
        return True
    # Version 0.1 leaves no mark but the time at which it last read a file.
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return any(max(file.st_atime, file.st_mtime) > moment for file in files)


@cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """A file's hash, and the project's files that it imports."""
    text, imported = source.read_bytes(), set()
    for package, inner, names in _IMPORT.findall(text):
        module = _package_folder(package.decode()).joinpath(*inner.decode().split("."))
        if not module.is_dir():
            imported.add(module.with_suffix(".py"))
            continue
        for name in re.findall(r"\w+", names.decode()):
            submodule = module / f"{name}.py"
            imported.add(submodule if submodule.is_file() else module / "__init__.py")
    return hashlib.sha256(text).digest(), frozenset(filter(Path.is_file, imported))


@cache
def _package_folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise FileNotFoundError(package)
    return Path(spec.origin).parent


def _cache_root() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return (Path(chosen) if chosen else Path.home() / ".cache").absolute() / "trigon-env"
