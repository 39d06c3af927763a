"""What must never change: each published id, the numbered deals, and saved positions."""

import gymnasium as gym
import pytest

from tests.releases.frozen_games import FROZEN, SAMPLE, record, recorded
from trigon_env import TrigonEnv, deal_layout


@pytest.mark.parametrize(("env_id", "mode"), FROZEN)
def test_an_id_plays_its_recorded_games(env_id, mode):
    assert record(env_id, mode) == recorded()[env_id, mode]


@pytest.mark.parametrize(
    ("deal", "last_column"),
    [(0, "5C 7H 7C 3C 6S QD KH"), (2**63 - 1, "8S 9D JC 6D 9S 4C QH")],
)
def test_a_number_gives_its_deal(deal, last_column):
    assert deal_layout(deal)["columns"][6] == last_column.split()


@pytest.mark.parametrize(
    ("keywords", "deals"),
    [
        ({"split": "train"}, [5041090428720327716, 4680674523993920753]),
        ({"split": "validation"}, [1139181300772, 1847504983281]),
        ({"split": "test"}, [39669672996, 747993355505]),
        ({"split": "test", "winnable_only": True}, [433367195118, 729926888553]),
    ],
)
def test_a_seed_gives_its_deals(keywords, deals):
    assert gym.make_vec("Trigon-v0", 2, **keywords).reset(seed=0)[1]["deal"].tolist() == deals


def test_a_version_1_position_opens_and_plays_on():
    env, twin = TrigonEnv("chinaman"), TrigonEnv("chinaman")
    env.restore_position(SAMPLE.with_name("position-v1.bin").read_bytes())
    twin.reset(options={"deal": 11})
    for move in env.moves():
        twin.step(twin.parse_action(move))
    assert len(env.moves()) == 12
    assert env.save_position() == twin.save_position()
