"""Agents that a neural network drives."""
