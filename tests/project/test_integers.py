"""Under NumPy 1 on Windows an integer has 32 bits, unless its type is given."""

import importlib
import runpy

import numpy as np

from tests.project.sources import source_files


def test_no_table_of_constants_depends_on_the_size_of_numpys_integers(monkeypatch):
    names = [
        f"{package}.{path.stem}"
        for path, package in source_files()
        if path.suffix == ".py" and package.startswith(("trigon_env", "trigon_agents.expert"))
        if "np.arange" in path.read_text(encoding="utf-8")
    ]
    modules, arange = list(map(importlib.import_module, names)), np.arange

    def narrow(*arguments, dtype=None):
        numbers = arange(*arguments, dtype=dtype)
        return numbers.astype(np.int32) if dtype is None and numbers.dtype.kind == "i" else numbers

    monkeypatch.setattr(np, "arange", narrow)
    assert "trigon_agents.expert.features" in names
    for module in modules:
        for name, table in runpy.run_path(module.__file__, run_name=module.__name__).items():
            if isinstance(table, np.ndarray):
                assert table.tolist() == getattr(module, name).tolist(), (module.__name__, name)
