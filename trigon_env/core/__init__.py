"""What the single environment, the vector environment and batches of positions share."""
