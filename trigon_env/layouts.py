"""A released path. Use `trigon_env.layout_of`."""

from trigon_env.formats.layouts import layout_of as layout_of
