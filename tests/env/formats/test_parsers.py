"""Cards, moves, layouts and rule mixes as people type them. Any input gives a value or a cause."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.env.damage import damaged_files
from tests.env.plain_game import PACK
from tests.env.playing import SPREAD, mixes
from trigon_env import GAMES, Rules, TrigonEnv, deal_layout
from trigon_env.checks import brief
from trigon_env.formats.layouts import deck_of, layout_of
from trigon_env.notation import action_name, parse_action, parse_card
from trigon_env.rules import get_rules

LAYOUT = deal_layout(0)
NOT_TEXT = st.none() | st.integers() | st.floats() | st.binary() | st.lists(st.text())


def near(*words):
    """Mostly text made of the right words, which gets further into a parser than noise does."""
    pieces = st.lists(st.sampled_from(words) | st.characters(), max_size=6).map("".join)
    return pieces | st.text() | NOT_TEXT


def is_clear(error, *topics):
    return len(str(error)) < 500 and any(topic in str(error) for topic in topics)


def test_cards_are_numbered_by_suit_and_then_rank():
    assert list(map(parse_card, PACK)) == list(range(52))


@pytest.mark.parametrize("text", ["th", "10H", "T♥", "10♡", " t h\r\n", "\ufeffT♥\ufe0f", "<TH>"])
def test_a_card_as_people_type_it(text):
    assert parse_card(text) == parse_card("TH")


def test_ranks_may_be_solvitaires_numbers():
    numbered = [f"{rank}{suit}" for suit in "cDhS" for rank in range(1, 14)]
    assert list(map(parse_card, numbered)) == list(range(52))
    for text in ("0H", "14H", "110H", "21H", "1", "<TH"):
        with pytest.raises(ValueError, match="is not a card"):
            parse_card(text)


@given(near(*"A9TKCHh♠ ", "10"))
def test_any_text_is_a_card_or_a_clear_error(text):
    try:
        assert parse_card(text) in range(52)
    except (TypeError, ValueError) as error:
        assert is_clear(error, "is not a card", "a card must be text")


@pytest.mark.parametrize("name", SPREAD)
def test_every_action_has_a_name_of_its_own(name):
    env = TrigonEnv(name)
    actions = list(range(env.action_space.n))
    assert [env.parse_action(env.action_name(action)) for action in actions] == actions
    for outside in (-1, len(actions)):
        with pytest.raises(ValueError, match="action must be from 0"):
            env.action_name(outside)


@pytest.mark.parametrize(
    ("text", "move"),
    [
        (" Draw\n", "draw"),
        ("10h > f", "TH>F"),
        ("9♥->10♥", "9H>TH"),
        ("ks → _", "KS>_"),
        ("11h>12h", "JH>QH"),
    ],
)
def test_a_move_as_people_type_it(text, move):
    assert action_name(Rules(), parse_action(Rules(), text)) == move


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a move: write draw"),
        ("7H", "is not a move: write draw"),
        ("7X>F", "'7X' is not a card"),
        ("7H>8H>9H", "'8H>9H' is not a card"),
        ("7H>8S", "7H does not fit on 8S"),
        ("7H>_", "only a King takes a space"),
    ],
)
def test_a_wrong_move_gets_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_action(Rules(), text)


@given(st.sampled_from(SPREAD), near("7H", "8s", "K♠", "10h", ">", "->", "F", "_", "draw", " "))
def test_any_text_is_a_move_or_a_clear_error(name, text):
    rules = get_rules(name)
    try:
        assert parse_action(rules, text) in range(rules.action_count)
    except (TypeError, ValueError) as error:
        assert is_clear(error, "is not a move", "is not a card", "a move must be text")


def test_a_layout_may_be_typed_loosely_and_hold_tuples_and_arrays():
    columns = tuple(np.array(column) for column in LAYOUT["columns"])
    stock = [card.lower().replace("t", "10") for card in LAYOUT["stock"]]
    assert layout_of(deck_of({"columns": columns, "stock": stock})) == LAYOUT


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"waste": []}, "has the keys 'columns' and 'stock'"),
        ({"columns": LAYOUT["columns"][:6]}, "has 7 columns, not 6"),
        ({"columns": LAYOUT["columns"][::-1]}, "column 1 has 7 cards, not 1"),
        ({"stock": "AS"}, "the stock must be a list"),
        ({"stock": ["AS"] * 10**6}, "more than a pack"),
        ({"stock": [7] * 24}, "in the stock, a card must be text"),
        ({"stock": ["14S"] * 24}, "in the stock, '14S' is not a card"),
        (
            {"stock": [LAYOUT["stock"][1], *LAYOUT["stock"][1:]]},
            f"repeated: {LAYOUT['stock'][1]}; missing: {LAYOUT['stock'][0]}",
        ),
    ],
)
def test_a_wrong_layout_gets_its_cause(change, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        deck_of(LAYOUT | change)


def json_or_bytes(content):
    try:
        return json.loads(content)
    except ValueError:
        return content


@given(damaged_files(LAYOUT).map(json_or_bytes))
def test_any_value_is_a_whole_pack_or_a_clear_error(layout):
    try:
        assert sorted(deck_of(layout)) == list(range(52))
    except (TypeError, ValueError) as error:
        assert is_clear(error, "layout", "column", "stock")


def test_every_mix_of_rules_has_a_name_that_reads_back():
    assert all(get_rules(rules.name) == rules for rules in mixes())
    assert [rules.name for rules in GAMES.values()] == list(GAMES)


def test_a_mix_as_people_type_it():
    assert get_rules(" Chinaman, build=Color , passes = unlimited") == GAMES["klondike_draw3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("klondike,draw", "write a change of rule as rule=value"),
        ("klondike,draws=3", "did you mean 'draw'"),
        ("klondike,draw=2,draw=3", "given twice"),
        ("klondike,draw=0", "draw must be from 1 to 24"),
        ("klondike,draw=25", "draw must be from 1 to 24"),
        ("klondike,draw=true", "draw must be a whole number"),
        ("klondike,passes=0", "passes must be from 1 to 100"),
        ("klondike,build=rank", "unknown build"),
        ("klondike,spaces=ace", "unknown rule for spaces"),
        ("klondike,fill_from_right=1", "true or false"),
        ("saratoga,fill_from_right=true", "open columns have none to turn"),
    ],
)
def test_a_mix_that_makes_no_sense_gets_the_reason(text, cause):
    with pytest.raises(ValueError, match=cause):
        get_rules(text)


@given(
    st.sampled_from(["klondike,", "trigon,draw=", "trigon,passes=", "saratoga,build="]),
    near(",", "=", "draw", "spaces", "any", "3", "0", "unlimited", "true").map(str),
)
def test_any_text_is_a_playable_mix_or_a_clear_error(start, rest):
    try:
        rules = get_rules(start + rest)
    except ValueError as error:
        assert is_clear(error, "rule", *vars(Rules()))
    else:
        assert TrigonEnv(rules).reset(seed=0)[1]["action_mask"].any()


def test_a_value_of_any_size_is_quoted_briefly():
    nested = []
    for _ in range(100_000):
        nested = [nested]
    wide = [[[["x" * 100] * 10] * 10] * 10] * 10
    for value in ("x" * 10**6, 10**5000, [10**5000], nested, wide):
        assert len(brief(value)) < 200
