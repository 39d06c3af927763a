"""A data set of Klondike draw 3 positions, each with the moves that keep its deal winnable.

The solver sees the hidden cards; the saved planes hold only what the player knows.
"""

import gymnasium as gym
import numpy as np

GAMES = 32
BUDGET = 20_000  # Positions that the solver may look at for one label.

envs = gym.make_vec("trigon_env:KlondikeDraw3-v0", GAMES, mode="useful", observation="planes")
envs.reset(seed=0)  # Training deals, so that no test deal gets into the data.
batch = envs.unwrapped.positions()
generator = np.random.default_rng(0)
planes, masks, labels, wins = [], [], [], 0

while len(batch):
    verdicts = batch.solve_moves(budget=BUDGET)  # 1 keeps the win, 0 loses it, -1 is unknown.
    keeps = verdicts == 1
    labelled = keeps.any(axis=1) & (verdicts != -1).all(axis=1) & ~batch.over()
    planes.append(batch.observations()[labelled])
    masks.append(batch.masks()[labelled] == 1)
    labels.append(keeps[labelled])

    # Go on by any move that keeps the win, and leave the games that have none.
    actions = (keeps * (1 + generator.random(keeps.shape))).argmax(axis=1)
    going = keeps.any(axis=1)
    batch = batch[going]
    batch.step(actions[going])
    wins += (batch.foundation() == 52).sum()
    batch = batch[~batch.over()]

planes, masks, labels = map(np.concatenate, (planes, masks, labels))
np.savez_compressed("winning_moves.npz", planes=planes, masks=masks, keeps_win=labels)
risky = (masks != labels).any(axis=1).sum()
print(f"saved {len(planes)} positions to winning_moves.npz; in {risky} a move loses the win")
print(f"won {wins} of {GAMES} games")
