"""The measure of what useful mode and onward mode give up."""

import pytest
from click.testing import CliRunner

from trigon_train.cli.study import useful as command
from trigon_train.studies import masks


@pytest.mark.parametrize("mode", ["useful", "onward"])
def test_the_command_finds_a_win_for_each_winnable_deal(mode):
    arguments = ["--game", "klondike_draw3", "--deals", "20", "--budget", "5000", "--mode", mode]
    cells = CliRunner().invoke(command, arguments).stdout.splitlines()[-1].split("|")
    game, winnable, *lost = (cell.strip() for cell in cells[1:-1])
    assert (game, lost) == ("klondike_draw3", ["0", "0", "0.00%"])
    assert int(winnable) > 10


@pytest.mark.parametrize("mode", ["useful", "onward"])
@pytest.mark.parametrize("positions_a_try", [1, 500], ids=["guided", "quick"])
def test_a_deal_that_the_mask_cannot_win_is_counted(monkeypatch, positions_a_try, mode):
    """Told that every deal of Trigon is winnable, it gives up just those that are not."""
    solve = masks.solve_decks
    lost = (solve(masks.get_rules("trigon"), masks.numbered_decks(0, 40))[0] == 0).sum()
    monkeypatch.setattr(masks, "_POSITIONS_A_TRY", positions_a_try)
    monkeypatch.setattr(masks, "solve_decks", lambda *given: (solve(*given)[0] * 0 + masks.WON,))
    measured = masks.mask_losses("trigon", range(40), mode=mode)
    assert (measured.winnable, len(measured.given_up), measured.undecided) == (40, lost, [])
