"""Cards that come back from the foundations, against the plain game and the unpruned search."""

import random
from dataclasses import replace

import numpy as np
import pytest

from tests.env.engine.test_endings import close_calls, is_ended
from tests.env.engine.test_rules import follow
from tests.env.plain_game import PlainGame
from tests.env.playing import (
    endgame,
    legal_names,
    mixes,
    observation_of,
    position,
    positions_of,
    take_up,
)
from trigon_env import Positions, Rules, TrigonEnv, deal_layout
from trigon_env.rules import get_rules

BUILDS = ("colour", "other_suit", "any")
FIVE_SPACES = [""] * 5


@pytest.mark.parametrize("build", BUILDS)
def test_endgames_follow_the_plain_game(build):
    rng = random.Random(build)
    for rules in mixes(builds=[build], draws=[3], passes=[None, 1], returns=True):
        env, game = TrigonEnv(rules), endgame(rules, rng, 20)
        if game.is_over() is False:
            follow(env, game, take_up(env, game), rng, 25)


@pytest.mark.parametrize("build", BUILDS)
def test_stuck_exactly_when_the_plain_search_finds_no_progress(build):
    """In positions that are stuck without returns, and in which a card could come back."""
    endings = []
    for one_way in mixes(builds=[build], draws=[6], passes=[1]):
        rules = replace(one_way, returns=True)
        games = [replace(game, rules=rules) for game in close_calls(one_way, 8)[0]]
        for game in filter(PlainGame.returns, games):
            endings.append(is_ended(positions_of(game)))
            assert game.is_stuck(budget=40) in (endings[-1], None)
    assert any(endings)


@pytest.mark.parametrize(
    ("columns", "stuck"),
    [
        (["KH", *FIVE_SPACES, "KS KC TD QD KD QH / JD"], False),  # QS>KH carries JD.
        (["KH", *FIVE_SPACES, "TD QD KD QH / JD"], False),  # KS>_ lets QS come back.
        (["KH", *FIVE_SPACES, "KS KC JD KD QH / QD"], True),  # Queens come and go, to no end.
    ],
)
def test_a_return_keeps_a_game_going_only_if_it_leads_somewhere(columns, stuck):
    assert is_ended(positions_of(position("klondike", columns)))
    assert is_ended(positions_of(position("klondike,returns=true", columns))) == stuck


def test_a_return_is_charged_what_banking_pays():
    env = TrigonEnv("klondike,returns=true")
    _, info = take_up(env, position(env.rules, ["KC", "", "QC / JC"]))
    assert "QH>KC" not in legal_names(env, info["action_mask"])
    moves = ["KH>_", "QH>KC", "QH>F", "KH>F"]
    assert [env.step(env.parse_action(move))[1] * 52 for move in moves] == [-1, -1, 1, 1]


def test_a_card_that_may_carry_a_returning_card_is_not_banked_for_the_player():
    """Both black Queens are banked, but one may come back onto KH to carry JD."""
    columns = ["KH", *FIVE_SPACES, "KS KC TD QD KD / JD"]
    for game, banks in (("klondike", True), ("klondike,returns=true", False)):
        env = TrigonEnv(game, mode="decisions")
        observation = take_up(TrigonEnv(game), position(game, columns))[0]
        env.restore_observation(observation, seed=0)
        assert ("KH>F" not in legal_names(env, env.action_masks())) == banks


@pytest.mark.parametrize("game", ["klondike", "klondike_draw3", "chinaman"])
def test_the_automatic_moves_lose_no_win(game):
    rules, rng = get_rules(f"{game},returns=true,visibility=known"), random.Random(game)
    shown = np.array([observation_of(endgame(rules, rng, 30)) for _ in range(300)])
    before, after = (
        Positions.from_observations(shown, rules, mode=mode) for mode in ("full", "decisions")
    )
    moved = (before.observations() != after.observations()).any(axis=1)
    winnable = moved & (before.solve(budget=2000) == 1)
    assert winnable.sum() > 20
    assert (after[winnable].solve(budget=20_000) != 0).all()


def test_returns_are_refused_where_they_could_never_help():
    with pytest.raises(ValueError, match="returns needs a build other than 'suit'"):
        Rules(returns=True)


def test_known_cards_play_as_hidden_ones_do():
    known, hidden = (get_rules(f"klondike,visibility={name}") for name in ("known", "hidden"))
    env = TrigonEnv(known)
    observation, info = env.reset(options={"deal": 0})
    assert 52 not in observation[52:185]
    expected = PlainGame.deal(hidden, deal_layout(0)).legal_moves()
    assert legal_names(env, info["action_mask"]) == expected
