"""Where compiled kernels are kept between runs."""

import hashlib
import os
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

_ENGINE = Path(__file__).parent
# Kernels compile in those that they call from these packages.
_LAYERS_BENEATH = {"trigon_env": [], "trigon_train": ["trigon_env", "trigon_agents"]}


@cache
def cache_folder(package: str) -> Path | None:
    """A writable folder for the kernels of a top-level package, or None if there is none.

    Numba misses edits to a callee in another file, so the name hashes every kernel source.
    """
    digest = hashlib.sha256()
    for name in (*_LAYERS_BENEATH.get(package, ["trigon_env"]), package):
        for path in sorted(Path(import_module(name).__path__[0]).rglob("*.py")):
            source = path.read_bytes()
            if path.parent == _ENGINE or b"@kernel" in source:
                digest.update(source)
    # Numba's own key leaves this setting out, and would serve unchecked code.
    digest.update(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    try:
        folder = _cache_root() / "trigon-env" / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return None
    return folder


def _cache_root() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return Path(chosen) if chosen else Path.home() / ".cache"
