"""Deal numbers, seeds and splits."""

import itertools

import numpy as np
import pytest
from scipy.stats import chi2

from tests.env.playing import same
from trigon_env import TrigonEnv, TrigonVectorEnv, deal_layout, solve
from trigon_env.envs.options import SPLITS
from trigon_env.solver.verdicts import numbered_decks


def deals_drawn(seed, **keywords):
    env = TrigonVectorEnv(64, **keywords)
    infos = [env.reset(seed=seed)[1], *(env.reset()[1] for _ in range(20))]
    return np.concatenate([info["deal"] for info in infos]).tolist()


@pytest.mark.parametrize("deal", [0, 1, 2**32, 2**63 - 1, np.uint64(7)])
def test_a_number_and_its_layout_are_the_same_deal(deal):
    env = TrigonEnv("saratoga")
    observation, info = env.reset(options={"deal": deal})
    assert (info["deal"], env.layout()) == (deal, deal_layout(deal))
    assert same(env.reset(options={"layout": env.layout()}), (observation, info | {"deal": -1}))


def test_the_deal_in_the_info_is_the_one_dealt():
    env = TrigonEnv()
    assert deal_layout(env.reset()[1]["deal"]) == env.layout()


def test_every_bit_of_a_deal_number_counts():
    layouts = {str(deal_layout(deal)) for deal in [0, *(1 << bit for bit in range(63))]}
    assert len(layouts) == 64


def test_consecutive_deals_put_every_card_everywhere_equally_often():
    decks = numbered_decks(0, 52_000)
    counts = np.array([np.bincount(place, minlength=52) for place in decks.T])
    statistic = ((counts - 1000) ** 2 / 1000).sum() * 51 / 52
    assert 0.001 < chi2.cdf(statistic, 51**2) < 0.999


def test_the_splits_are_disjoint_and_test_deals_start_at_0():
    assert SPLITS["test"].start == 0
    for first, second in itertools.combinations(SPLITS.values(), 2):
        assert first.stop <= second.start or second.stop <= first.start


@pytest.mark.parametrize("split", SPLITS)
def test_reset_draws_from_its_split(split):
    assert all(deal in SPLITS[split] for deal in deals_drawn(0, split=split))
    assert TrigonEnv(split=split).reset(seed=0)[1]["deal"] in SPLITS[split]


def test_the_default_split_is_train():
    assert deals_drawn(0) == deals_drawn(0, split="train")


@pytest.mark.parametrize("split", SPLITS)
def test_neighbouring_seeds_share_no_deals(split):
    seeds = [0, 1, 2, 64, 2**32, 2**32 + 1, 2**63, 2**64 - 2, 2**64 - 1]
    deals = [deal for seed in seeds for deal in deals_drawn(seed, split=split)]
    assert len(set(deals)) == len(deals)


@pytest.mark.parametrize("seed", [0, 2**64 - 1, np.uint64(2**63)])
def test_a_seed_starts_the_same_deals_again(seed):
    env = TrigonEnv()
    first, again = (
        [env.reset(seed=seed)[1]["deal"], *(env.reset()[1]["deal"] for _ in range(3))]
        for _ in range(2)
    )
    assert first == again == deals_drawn(seed)[:256:64]


def test_unseeded_environments_differ():
    assert TrigonEnv().reset()[1]["deal"] != TrigonEnv().reset()[1]["deal"]
    assert set(deals_drawn(None)).isdisjoint(deals_drawn(None))


@pytest.mark.parametrize("name", ["trigon", "trigon_left"])
def test_winnable_only_skips_exactly_the_lost_deals(name):
    every, winnable = TrigonEnv(name), TrigonEnv(name, winnable_only=True)
    deals = [every.reset(seed=None if turn else 0)[1]["deal"] for turn in range(100)]
    won = [deal for deal in deals if solve(deal_layout(deal), name).verdict == "won"]
    assert len(won) > 5
    assert [winnable.reset(seed=None if n else 0)[1]["deal"] for n in range(len(won))] == won
    lost = next(deal for deal in deals if deal not in won)
    assert winnable.reset(options={"deal": lost})[1]["deal"] == lost
