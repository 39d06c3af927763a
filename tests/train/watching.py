"""Running the commands that show games, and agents that misbehave in them."""

from pathlib import Path

import numpy as np
from click.testing import CliRunner

from trigon_train.cli import trigon

RECORD = Path(__file__).parents[1] / "samples" / "record-v1.json"


def output_of(*arguments, typed=None):
    result = CliRunner().invoke(trigon, list(map(str, arguments)), typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def error_of(*arguments, typed=None):
    result = CliRunner().invoke(trigon, list(map(str, arguments)), typed, catch_exceptions=False)
    assert result.exit_code == 2, result.output
    return result.stderr


class Drawer:
    mode = "full"

    def act(self, observations, masks):
        return np.zeros(len(masks), int)


class Cheat(Drawer):
    def act(self, observations, masks):
        return masks.argmin(axis=1)


class Raiser(Drawer):
    def act(self, observations, masks):
        raise KeyError("oops")


class Misshapen(Drawer):
    def act(self, observations, masks):
        return masks
