"""Whether a player who sees every card can win."""
