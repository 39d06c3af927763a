"""A search that tries each legal action on several guesses at the unseen cards."""

import gymnasium as gym
import numpy as np

GUESSES = 20
DEALS = 50

env = gym.make("trigon_env:Trigon-v0", mode="decisions", illegal="raise")
# Imagined games get an environment of their own, so the real deal and step count are untouched.
imagined = gym.make("trigon_env:Trigon-v0", mode="decisions", illegal="raise").unwrapped
imagined.action_space.seed(0)


def cards_banked_after(position, action, guess):
    imagined.restore_position(position)
    imagined.reshuffle_unseen(seed=guess)  # Without this, the search would see the hidden cards.
    while True:
        _, _, terminated, _, info = imagined.step(action)
        if terminated:
            return info["foundation"]
        action = imagined.action_space.sample(mask=info["action_mask"])


def best_action(position, mask):
    # All actions meet the same guesses, so that the luck of the cards cancels out.
    return max(
        np.flatnonzero(mask),
        key=lambda action: sum(cards_banked_after(position, action, g) for g in range(GUESSES)),
    )


wins = 0
for deal in range(DEALS):
    _, info = env.reset(options={"deal": deal})
    terminated = truncated = False
    while not (terminated or truncated):
        action = best_action(env.unwrapped.save_position(), info["action_mask"])
        _, _, terminated, truncated, info = env.step(action)
    wins += info["is_success"]
print(f"won {wins} of {DEALS} games")
