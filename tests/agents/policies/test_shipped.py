"""The policies that come with the package."""

from pathlib import Path

import pytest

import trigon_agents.policies
from trigon_agents import evaluate, load
from trigon_agents.policies.policy_file import read_info
from trigon_train.training.config_file import read_config
from trigon_train.training.stored_settings import fingerprint

pytestmark = pytest.mark.slow

MODES = {"pretrained": "decisions", "pretrained-full": "full", "pretrained-onward": "onward"}


@pytest.mark.parametrize("name", MODES)
def test_it_is_small_and_made_by_the_config_of_its_name(name):
    path = Path(trigon_agents.policies.__file__).with_name(f"{name}.safetensors")
    info = read_info(path)
    assert path.stat().st_size < 2_000_000
    assert (info.config, info.seed) == (fingerprint(read_config(name)), 0)


@pytest.mark.parametrize(("name", "mode"), MODES.items())
@pytest.mark.ci_only
def test_it_beats_greedy_with_no_illegal_move(name, mode):
    shipped, greedy = evaluate([name, "greedy"], deals=10_000, workers=1)["agents"]
    assert (shipped["mode"], shipped["illegal_games"]) == (mode, 0)
    assert shipped["wins"] > greedy["wins"] + 30


def test_it_refuses_another_game():
    with pytest.raises(ValueError, match="made for trigon, not klondike"):
        load("pretrained", "klondike")
