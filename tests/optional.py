"""Skipping for a missing library. conftest.py decides whether a skip is a failure."""

from importlib.util import find_spec

import pytest


def require(*modules):
    if missing := [module for module in modules if find_spec(module) is None]:
        pytest.skip(f"{', '.join(missing)} not installed; `make install` installs every extra")
