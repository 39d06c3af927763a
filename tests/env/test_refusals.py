"""Why a move is not legal, under the rules that no named game has."""

import pytest

from tests.env.playing import observation_of, position
from trigon_env.refusals import why_illegal
from trigon_env.render.board import board_of


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        ("QH>F", "QH has not been turned up"),
        ("JH>QC", "QC is not face up in a column"),
        ("TH>JS", "TH is on its foundation, under JH"),
        ("JH>F", "JH is on its foundation"),
        ("JH>QS", "QS is covered by JD"),
    ],
)
def test_returns_and_known_cards_have_their_reasons(move, cause):
    game = "klondike,returns=true,visibility=known"
    plain = position(game, ["KS", "QC / KC", "QH KD / KH QS JD"], stock="QD")
    assert why_illegal(plain.rules, board_of(plain.rules, observation_of(plain)), move) == cause
