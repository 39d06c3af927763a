"""`trigon study times`, and the table of `trigon study calibration`."""

import numpy as np

from tests.train.commands import error_of, output_of
from trigon_train.studies.calibration import calibration_table


def test_the_chart_of_times_is_drawn_from_the_published_results(tmp_path):
    chart = tmp_path / "times.png"
    assert "no published results" in error_of(
        "study", "times", "--game", "klondike,draw=2", "--chart", chart
    )
    assert not chart.exists()
    output_of("study", "times", "--chart", chart)
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_estimates_are_grouped_beside_their_results():
    table = calibration_table(np.array([0, 0.04, 0.6, 1]), np.array([0, 0, 1, 1]))
    rows = [[cell.strip() for cell in line.split("|")[1:4]] for line in table.splitlines()[2:]]
    assert rows == [
        ["0% to 10%", "2", "2%"],
        ["50% to 70%", "1", "60%"],
        ["90% to 100%", "1", "100%"],
        ["all", "4", "41%"],
    ]
