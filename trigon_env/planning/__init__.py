"""Positions in batches, for planners."""
