"""Policies in the form that MaskablePPO trains."""
