"""The training configs that `trigon train` knows by name."""
