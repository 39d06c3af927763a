"""The agent `expert`: a learned value of positions, and a planner on top of it."""
