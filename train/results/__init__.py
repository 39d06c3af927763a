"""Per-deal results: saving them, and pairing those of separate evaluations."""
