"""Intervals and tests against known values."""

import pytest

from trigon_agents.evaluation.statistics import mean_and_interval, paired_difference, wilson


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
