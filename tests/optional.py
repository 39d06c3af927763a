"""Tests that need something optional skip without it, and fail with TRIGON_REQUIRE_ALL=1."""

import os
from importlib.util import find_spec

import pytest


def cannot_run(reason):
    stop = pytest.fail if os.environ.get("TRIGON_REQUIRE_ALL") == "1" else pytest.skip
    stop(reason)


def require(*modules):
    if missing := [module for module in modules if find_spec(module) is None]:
        cannot_run(f"{', '.join(missing)} not installed; `make install` installs every extra")
