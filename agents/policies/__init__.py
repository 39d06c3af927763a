"""Agents that a network drives: ours, Stable-Baselines3's and users' own."""
