"""The study of `expert` on many mixes."""

import numpy as np
import pytest

from tests.train.commands import output_of
from tests.train.studies.test_expert import cells
from trigon_agents import load
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.evaluation.workers import Workers
from trigon_agents.results.deals import Deals
from trigon_env.rules import get_rules
from trigon_train.studies import mixes
from trigon_train.studies.mixes import Match, mixes_table, play_matches, sample_of_mixes


def winning(first, last):
    return (first <= np.arange(100)) & (np.arange(100) < last)


def test_the_sample_is_seeded_and_has_every_value_of_every_rule():
    sample = sample_of_mixes(60, 0)
    assert sample == sample_of_mixes(60, 0) != sample_of_mixes(60, 1)
    assert len(set(sample)) == len(sample) > 60
    assert get_rules("trigon,passes=2") in sample
    counts = [len({vars(rules)[rule] for rules in sample}) for rule in vars(sample[0])]
    assert counts == [4, 2, 5, 6, 3, 2, 2]


def test_a_lead_counts_only_if_it_outlasts_the_correction():
    matches = [
        Match(winning(0, 50), winning(0, 20)),
        Match(winning(0, 20), winning(0, 40)),
        Match(winning(0, 20), winning(0, 26)),  # By itself, p is 1/32.
        Match(winning(0, 0), winning(0, 0)),
    ]
    table = mixes_table(dict(zip(sample_of_mixes(4, 0), matches, strict=False)))
    assert [row[-1] for row in cells(table)] == ["<0.001", "<0.001", "0.062", "1.000"]
    assert [row[-2].partition(" ")[0] for row in cells(table)] == ["+150%", "-50%", "-23%", ""]
    assert "ahead on 1 of 4 mixes, and behind on 1. In 3, the interval" in table


@pytest.mark.slow
def test_a_mix_gets_deals_until_the_heuristic_has_won_enough(monkeypatch):
    monkeypatch.setattr(mixes, "ENOUGH_WINS", 50)
    games = list(map(get_rules, ["trigon_left,passes=2", "trigon,passes=2", "trigon,passes=1"]))
    common, rare, rarer = play_matches(games, Deals(0, 2200), 0, Workers(1)).values()
    assert 500 == len(common.expert) < len(rare.expert) < len(rarer.expert) == 2200
    assert rarer.heuristic.sum() < 50 <= rare.heuristic.sum()
    # The deals that the solver spared them would have been lost.
    for name, won in zip(("expert,budget=0", "heuristic"), rare, strict=True):
        played = play_deals(load(name, games[1]), name, games[1], Deals(0, len(won)))
        assert played.won.tolist() == won.tolist()


def test_the_study_plays_the_sample():
    table = output_of("study", "mixes", "--mixes", 3, "--deals", 2, "--workers", 1)
    expected = [[rules.name, "2"] for rules in sample_of_mixes(3, 0)]
    assert [row[:2] for row in cells(table)] == expected
