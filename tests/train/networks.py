"""Networks as users write them."""

import torch
from torch import nn


class Net(nn.Module):
    """Has what makes a module awkward to store: lazy sizes, counters, chance and tied weights."""

    def __init__(self, actions, Width=8):
        super().__init__()
        tied = nn.Linear(Width, Width)
        self.layers = nn.Sequential(nn.LazyLinear(Width), nn.Dropout(0.1), tied, nn.ReLU(), tied)
        self.head = nn.Linear(Width, actions)
        self.register_buffer("lessons", torch.tensor(0))

    def forward(self, planes):
        self.lessons += self.training
        return self.head(self.layers(planes.view(len(planes), -1)))


def linear(planes, actions):
    return nn.Sequential(nn.Flatten(), nn.Linear(planes * 52, actions))


def too_few_logits(planes):
    return linear(planes, 5)


def no_module():
    return "a network"
