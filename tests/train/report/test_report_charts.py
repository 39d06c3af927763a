import pytest
from matplotlib.colors import to_hex

from trigon_train.report.names import short_names, wrapped
from trigon_train.training.curve_chart import band, seeds_chart
from trigon_train.training.run_folder import CurvePoint

SWEEP = "runs/a-long-sweep/ppo_lr={}_width=256_gamma=1.0_entropy=0.01/seed-{}"


def curve(*wins):
    return [CurvePoint(steps=10 * index, wins=each, deals=100) for index, each in enumerate(wins)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            [SWEEP.format(0.1, 0), SWEEP.format(0.01, 0), SWEEP.format(0.01, 1), "greedy"],
            ["…lr=0.1…seed-0", "…lr=0.01…seed-0", "…lr=0.01…seed-1", "greedy"],
        ),
        (["x" * 30 + "/a_1_b_2", "x" * 30 + "/a_2_b_1"], ["…1…2", "…2…1"]),
        ([SWEEP, "greedy"], [SWEEP, "greedy"]),
        (["long/" * 6 + "a", "long/" * 7 + "a"], ["long/" * 6 + "a", "long/" * 7 + "a"]),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, expected):
    assert list(short_names(names).values()) == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["runs/", "my_best_one"],
        ["pretrained-", "onward"],
        ["my.agents:", "Remembering"],
        ["runs/lr=", "0.000125_", "w" * 12, "ww"],
    ],
)
def test_a_name_is_wrapped_between_words_and_loses_nothing(lines):
    assert wrapped("".join(lines), 12).split("\n") == lines


@pytest.mark.parametrize("steps", [0, 3, 4096])
def test_a_curve_of_one_point_has_an_axis_of_whole_steps_from_zero(steps):
    (axes,) = seeds_chart({"run": [[CurvePoint(steps=steps, wins=5, deals=20)]]}, 7.5).axes
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticks() if low <= tick <= high]
    assert ticks[0] == 0 and steps <= high
    assert ticks == list(map(round, ticks))
    bottom, top = axes.get_ylim()
    assert 0 < bottom < 0.12 and 0.46 < top < 1  # Its interval shows.


def test_the_band_of_seeds_covers_those_that_got_so_far():
    assert band([curve(10, 20, 50), curve(30, 40), []]) == [
        pytest.approx(row) for row in [(0, 0.2, 0.1, 0.3), (10, 0.3, 0.2, 0.4), (20, 0.5, 0.5, 0.5)]
    ]


def test_many_configs_get_their_own_colours_and_a_legend_clear_of_the_curves():
    figure = seeds_chart({f"run {index}": [curve(0, index)] for index in range(12)}, width=3.6)
    figure.draw_without_rendering()
    (axes,), (legend,) = figure.axes, figure.legends
    assert len({to_hex(line.get_color()) for line in axes.lines}) == 12
    assert legend.get_window_extent().y1 < axes.get_tightbbox().y0
