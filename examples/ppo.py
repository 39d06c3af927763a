"""PPO in one file, to copy and change. It learns from the reward alone, on any id of trigon-env.

python examples/ppo.py                          # Trigon-v0, on winnable deals
python examples/ppo.py Patience/Vegas-v0 --seed 1 --steps 500000
"""

import argparse
import time
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

import trigon_agents
import trigon_env

# By mode: in onward mode a game is several times as long, and a choice bears fruit later.
GAMES = {"useful": 512, "onward": 1024}  # Played at once. One step of them all is one batch.
ROUND = {"useful": 16, "onward": 64}  # Steps of each game between two updates.
LAMBDA = {"useful": 0.9, "onward": 0.99}
GAMMA = 1.0  # Every game ends, and a late win is as good as an early one.
EPOCHS = 1
LEARNING_RATE = 6e-3  # It falls to 0.
WEIGHT_DECAY = 0.1
CLIP = 0.2
ENTROPY = 0.005
VALUE_WEIGHT = 0.5
WIDTH = 32

# Planes 0 to 11 say something of each card. The next, its column's number, only slows learning.
CARD_PLANES = 12
TABLE_PLANES = slice(14, 16)  # The counts and the rules. Each has the same row for every suit.
# Action 0 is `draw`. Six blocks of 52 cards follow, one for each place to which a card can go.
ACTION = torch.arange(313)
BLOCK, SUIT, RANK = (ACTION + 51) // 52, (ACTION - 1) % 52 // 13, (ACTION - 1) % 13
# The cards around an action's own: three ranks of four suits, then lower ones of its suit, which
# could be built on it in Trigon. 52 is no card.
AROUND = [(rank, suit) for rank in (-1, 0, 1) for suit in range(4)] + [(-2, 0), (-3, 0), (-4, 0)]
RANK_CHANGE, SUIT_CHANGE = torch.tensor(AROUND).T
NEAR_RANKS, NEAR_SUITS = RANK[:, None] + RANK_CHANGE, SUIT[:, None] ^ SUIT_CHANGE
IS_CARD = (NEAR_RANKS >= 0) & (NEAR_RANKS < 13) & (BLOCK > 0)[:, None]
NEAR = torch.where(IS_CARD, 13 * NEAR_SUITS + NEAR_RANKS, 52)


class Seen(NamedTuple):
    """A batch of games as the network takes it. Only the legal moves are listed: they are few."""

    table: Tensor  # For each game, what concerns no one card.
    cards: Tensor  # For each move, the cards around its own,
    actions: Tensor  # its action,
    games: Tensor  # its game,
    places: Tensor  # and its place among that game's moves.
    firsts: Tensor  # For each game, where its moves begin.

    def log_chances(self, scores):
        """From a score for each move, a row for each game, with its moves in their places."""
        logits = torch.full((len(self.firsts), self.places.max() + 1), -1e8)
        logits[self.games, self.places] = scores
        return logits.log_softmax(dim=1)

    def actions_at(self, places):
        return self.actions[self.firsts + places].numpy()


def legal_moves(masks):
    """The last four fields of `Seen`."""
    games, actions = map(torch.as_tensor, np.divmod(np.flatnonzero(masks != 0), len(ACTION)))
    firsts = torch.searchsorted(games, torch.arange(len(masks)))
    return actions, games, torch.arange(len(games)) - firsts[games], firsts


class Network(nn.Module):
    """Scores each legal move with the same weights, and values a game by the sum of its moves."""

    def __init__(self):
        super().__init__()
        table = CARD_PLANES + 2 * 13
        self.cards = nn.Linear(NEAR.shape[1] * CARD_PLANES, WIDTH)
        self.table = nn.Linear(table, WIDTH)
        self.kind = nn.Parameter(0.1 * torch.randn(7 * 13, WIDTH))  # By block and rank.
        self.actor = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.critic = nn.Sequential(nn.Linear(WIDTH + table, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def look(self, observations, masks):
        planes = torch.as_tensor(observations)
        actions, games, places, firsts = legal_moves(masks)
        cards = torch.zeros(len(planes), 53, CARD_PLANES)
        cards[:, :52] = planes[:, :CARD_PLANES].flatten(2).mT
        # `index_select` copies whole rows, and is several times quicker than indexing.
        near = 53 * games[:, None] + NEAR.index_select(0, actions)
        near = cards.flatten(0, 1).index_select(0, near.flatten()).view(len(games), -1)
        sums = planes[:, :CARD_PLANES].sum(dim=(2, 3)) / 10
        table = torch.cat([sums, planes[:, TABLE_PLANES, 0].flatten(1)], dim=1)
        return Seen(table, near, actions, games, places, firsts)

    def forward(self, seen):
        """For each game, the log chance of the move in each place, and the game's value."""
        kind = self.kind.index_select(0, (13 * BLOCK + RANK)[seen.actions])
        table = self.table(seen.table).index_select(0, seen.games)
        moves = (self.cards(seen.cards) + kind + table).relu()
        summed = torch.zeros(len(seen.table), WIDTH).index_add(0, seen.games, moves) / 4
        values = self.critic(torch.cat([summed, seen.table], dim=1)).squeeze(1)
        return seen.log_chances(self.actor(moves).squeeze(1)), values

    @torch.no_grad()
    def likeliest(self, observations, masks):
        seen = self.look(observations, masks)
        log_chances, _ = self(seen)
        return seen.actions_at(log_chances.argmax(dim=1))


def make_envs(env_id):
    """A task as it is. Any other id gets a task's spaces, and a mode in which every game ends."""
    keywords = {}
    if env_id not in trigon_env.TASKS:
        keywords = {"mode": "onward", "observation": "planes_and_rules", "actions": "shared"}
        keywords |= {"max_episode_steps": None}
    if env_id == "Trigon-v0":  # Five deals of six are lost whatever is played, and teach nothing.
        keywords |= {"winnable_only": True, "reward": "win"}
    mode = (gym.spec(env_id).kwargs | keywords)["mode"]
    return gym.make_vec(env_id, GAMES[mode], autoreset_mode="SameStep", **keywords)


@torch.no_grad()
def play_a_round(network, envs, seen):
    """A batch for each step, with advantages by GAE; the games after it; and which were won."""
    mode, played, wins = envs.unwrapped.mode, [], []
    for _ in range(ROUND[mode]):
        log_chances, values = network(seen)
        # The largest after Gumbel noise is a sample, and quicker than `torch.multinomial`.
        places = (log_chances - (-torch.rand_like(log_chances).log()).log()).argmax(dim=1)
        observations, rewards, ended, _, info = envs.step(seen.actions_at(places))
        choice = seen, places, log_chances.gather(1, places[:, None]).squeeze(1)
        played.append((choice, values, torch.tensor(rewards).float(), torch.tensor(~ended)))
        seen = network.look(observations, info["action_mask"])
        if ended.any():
            wins += info["final_info"]["is_success"][ended].tolist()

    batches, advantages = [], 0
    _, next_values = network(seen)
    for choice, values, rewards, goes_on in reversed(played):
        advantages = rewards - values + goes_on * GAMMA * (next_values + LAMBDA[mode] * advantages)
        batches.append((*choice, advantages, values + advantages))
        next_values = values
    return batches, seen, wins


def loss_of(network, seen, places, old_log_chances, advantages, returns):
    log_chances, values = network(seen)
    ratios = (log_chances.gather(1, places[:, None]).squeeze(1) - old_log_chances).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gains = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
    entropies = -(log_chances.softmax(dim=1) * log_chances).sum(dim=1)
    return (VALUE_WEIGHT * (values - returns).square() - gains - ENTROPY * entropies).mean()


def train(envs, steps, seed, make_network=Network):
    """After each round, yields the steps made so far, the network, and which games were won."""
    torch.manual_seed(seed)
    network = make_network()
    optimiser = torch.optim.AdamW(
        network.parameters(), eps=1e-5, weight_decay=WEIGHT_DECAY, fused=True
    )
    observations, info = envs.reset(seed=seed)
    seen = network.look(observations, info["action_mask"])
    in_round = envs.num_envs * ROUND[envs.unwrapped.mode]
    rounds = max(steps // in_round, 1)
    for done in range(rounds):
        batches, seen, wins = play_a_round(network, envs, seen)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / rounds)
        for _ in range(EPOCHS):
            for index in torch.randperm(len(batches)):
                optimiser.zero_grad()
                loss_of(network, *batches[index]).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimiser.step()
        yield (done + 1) * in_round, network, wins


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("id", nargs="?", default="Trigon-v0")
    parser.add_argument("--steps", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=10_000, help="validation deals at the end")
    given = parser.parse_args()

    torch.set_num_threads(1)
    envs, began = make_envs(given.id), time.process_time()
    print(f"PPO from nothing, in {envs.unwrapped.mode} mode, on {envs.spec.id} {envs.spec.kwargs}")
    for steps, network, wins in train(envs, given.steps, given.seed):  # noqa: B007
        rate = steps / (time.process_time() - began)
        print(f"{steps:,} steps, {rate:,.0f} a CPU second: won {sum(wins)} of {len(wins)} games")

    agent = trigon_agents.from_policy(network.likeliest, envs)
    if given.id in trigon_env.TASKS:
        row = trigon_agents.score({given.id: agent}, given.deals, "validation")["tasks"][given.id]
        print(f"ppo wins {row['win_rate']:.1%} of the deals, for a score of {row['score']:.3f}")
        return
    solver = {} if given.id == "Trigon-v0" else {"solver_budget": 0}  # Trigon's is quick.
    agents = {"ppo": agent, "heuristic": "heuristic", "random": "random,mode=onward"}
    result = trigon_agents.evaluate(agents, deals=given.deals, split="validation", **solver)
    for row in result["agents"]:
        share = row["share_of_winnable"]
        of_winnable = f", or {share[0]:.1%} of the winnable" if share else ""
        print(f"{row['name']} wins {row['win_rate']:.1%} of the deals{of_winnable}")


if __name__ == "__main__":
    main()
