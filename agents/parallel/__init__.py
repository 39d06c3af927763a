"""Spreading work over local processes or a cluster, and showing its progress."""
