"""Intervals and tests against known values."""

import numpy as np
import pytest

from trigon_agents.results.standings import Standings, groups_by_name
from trigon_agents.results.statistics import holm, mean_and_interval, paired_difference, wilson


@pytest.mark.parametrize(
    ("wins", "deals", "interval"),
    [
        (81, 263, [0.2553, 0.3662]),
        (15, 148, [0.0624, 0.1605]),
        (0, 20, [0, 0.1611]),
        (29, 29, [0.8830, 1]),
    ],
)
def test_wilson_intervals(wins, deals, interval):
    assert wilson(wins, deals) == pytest.approx(interval, abs=5e-5)


@pytest.mark.parametrize(
    ("ahead", "behind", "p_value"), [(7, 1, 18 / 256), (0, 6, 2 / 64), (5, 5, 1), (0, 0, 1)]
)
def test_the_p_value_is_the_two_tails_of_a_fair_coin(ahead, behind, p_value):
    difference = paired_difference(ahead, behind, 100)
    assert difference["p_value"] == pytest.approx(p_value)
    assert difference["significant"] == (p_value < 0.05)
    assert difference["value"] == (ahead - behind) / 100


def test_the_paired_interval_is_symmetric_and_stays_in_range():
    # 6/23 ± 1.96 × √((10/23 − (6/23)²) / 23)
    assert paired_difference(7, 1, 21)["interval"] == pytest.approx([0.0134, 0.5084], abs=1e-4)
    assert paired_difference(1, 7, 21)["interval"] == pytest.approx([-0.5084, -0.0134], abs=1e-4)
    assert paired_difference(3, 0, 3)["interval"][1] == 1


def test_students_interval():
    mean, interval = mean_and_interval([1, 2, 3])
    assert mean == 2
    assert interval == pytest.approx([2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5], abs=1e-4)
    assert mean_and_interval([0.5, 0.5]) == (0.5, [0.5, 0.5])


def test_holms_correction():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def standings_of(**won):
    standings = Standings(won)
    standings.add(won)
    return standings


def test_the_best_is_tested_with_a_correction_for_every_pair():
    deals = np.arange(100)
    standings = standings_of(c=deals < 10, a=deals < 23, b=deals < 17)
    assert standings.ranking() == ["a", "b", "c"]
    second, third, _ = standings.pairs()
    assert (second["other"], second["difference"]["value"]) == ("b", 0.06)
    # The three p-values are 2/2^13, 2/2^7 and 2/2^6.
    assert third["adjusted_p_value"] == pytest.approx(3 * 2 / 2**13)
    assert second["adjusted_p_value"] == pytest.approx(2 * 2 / 2**7)
    assert not standings_of(a=deals < 6, b=deals < 0, c=deals < 0).pairs()[0]["significant"]


def test_seeds_that_play_alike_leave_the_luck_of_the_deals():
    won, other = np.arange(2000) < 287, np.arange(2000) % 9 == 0
    standings = standings_of(a=won, b=won, c=won, other=other)
    (group,) = standings.across_seeds({"method": ["a", "b", "c"]}, "other")
    assert group["interval"] == pytest.approx(wilson(287, 2000))
    single = standings.difference("a", "other")
    assert group["differences"][0]["interval"] == pytest.approx(single["interval"])


@pytest.mark.parametrize("spread", [0, 0.01, 0.1])
def test_the_interval_across_seeds_covers_the_true_mean(spread):
    """A seed of skill s wins a deal of ease e with the chance s × e: 0.25 on the mean."""
    generator, covered, widths = np.random.default_rng(0), np.zeros(2), []
    for _ in range(300):
        ease = generator.random(500) < 0.5
        skills = dict(zip("abcde", generator.normal(0.5, spread, 5), strict=True)) | {"other": 0.4}
        won = {name: ease & (generator.random(500) < skill) for name, skill in skills.items()}
        (group,) = standings_of(**won).across_seeds({"method": list("abcde")}, "other")
        (low, high), (least, most) = group["interval"], group["differences"][0]["interval"]
        covered += [low <= 0.25 <= high, least <= 0.05 <= most]
        widths.append(high - low)
    assert (covered / 300 >= 0.93).all()
    true_error = (spread**2 / 4 / 5 + (1 / 16 + 1 / 8 / 5) / 500) ** 0.5
    assert np.mean(widths) < 1.5 * 2 * 1.96 * true_error


def test_names_that_differ_only_in_their_seed_are_one_method():
    names = [
        "a/seed-0",
        "a/seed-10",
        "b/seed-0",
        "m:f,seed=1",
        "m:f,seed=2",
        "linseed1",
        "linseed2",
    ]
    assert groups_by_name(names) == {"a/seed-*": names[:2], "m:f,seed=*": names[3:5]}
