"""The single and the vector environment, batches of positions, and what they share."""
