"""The training loop, with its settings, run folders and checkpoints."""
