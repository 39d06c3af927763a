"""The two examples on batches of positions."""

import re
import runpy

import numpy as np
import pytest

from tests.examples.test_examples import EXAMPLES
from trigon_env import Positions


def output_of(name, capsys):
    assert len((EXAMPLES / name).read_text(encoding="utf-8").splitlines()) < 80
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return capsys.readouterr().out


@pytest.mark.ci_only
def test_the_tree_search_beats_the_heuristic(capsys):
    wins = dict(re.findall(r"(.+) won (\d+) of", output_of("tree_search.py", capsys)))
    assert int(wins["tree search"]) > 1.2 * int(wins["heuristic"]) > 0


def test_the_data_set_marks_legal_moves_of_real_positions(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    wins = re.search(r"won (\d+) of 32", output_of("winning_moves.py", capsys))
    assert int(wins[1]) > 16
    with np.load("winning_moves.npz") as saved:
        planes, masks, keeps = saved["planes"], saved["masks"], saved["keeps_win"]
    batch = Positions.from_observations(planes, "klondike_draw3", "useful")
    assert np.array_equal(batch.masks(), masks)
    assert keeps.any(axis=1).all() and (keeps <= masks).all() and (keeps != masks).any()
