"""What Stable-Baselines3 trains on, and with."""
