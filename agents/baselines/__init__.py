"""The agents that need no training: `random`, `greedy`, `heuristic` and `search`."""
