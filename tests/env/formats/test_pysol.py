"""PySolFC's game numbers, as it shows them and as it lets people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pysol_cards.cards import CardRenderer, createCards
from pysol_cards.random import shuffle
from pysol_cards.random_base import RandomBase

from trigon_env import TrigonEnv, TrigonVectorEnv, pysol_layout
from trigon_env.formats.pysol import pysol_number


@pytest.mark.parametrize(
    "text",
    ["12345", "#12345", "# 12,345\n", "12-345", "1_2.345", "12345L", "+12345", "ms12345"],
)
def test_a_number_as_pysolfc_takes_it(text):
    assert pysol_number(text) == 12345
    assert pysol_layout(text) == pysol_layout(12345)


def test_the_twenty_digits_of_a_status_bar_and_the_last_game():
    assert pysol_number("#00000000000000040000") == 40_000
    assert pysol_layout(f"{10**20:,}") == pysol_layout(10**20) != pysol_layout(10**20 - 1)


@pytest.mark.parametrize("number", [32_000, 2**31, 2**32, 2**33 - 1])
def test_ms_numbers_use_microsofts_shuffle(number):
    assert pysol_number(f"# MS{number}") == f"ms{number}"
    pack = shuffle(createCards(1), number, RandomBase.DEALS_MS)
    cards = [CardRenderer(print_ts=True).to_s(card) for card in pack]
    assert pysol_layout(f"ms{number}")["stock"] == cards[23::-1] != pysol_layout(number)["stock"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#0", "must be from 1"),
        ("-5", "not -5"),
        (str(10**20 + 1), "must be from 1"),
        (f"ms{2**33}", "after ms must be from 1 to 8,589,934,591"),
        ("Custom", "write one such as 12345, #12,345 or ms12345"),
        ("#", "write one such as"),
        ("9" * 5000, "write one such as"),
    ],
    ids=range(7),
)
def test_a_wrong_number_gets_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        pysol_layout(text)


@given(st.lists(st.sampled_from([*"#-+0719L, ", "ms"]) | st.characters(), max_size=6).map("".join))
def test_any_text_is_a_number_or_a_clear_error(text):
    try:
        number = pysol_number(text)
    except ValueError as error:
        assert "PySolFC game number" in str(error)
    else:
        assert pysol_number(number) == number


def test_both_environments_take_the_spellings():
    env, names = TrigonEnv("saratoga"), ["#12,345", "ms40000"]
    together = TrigonVectorEnv(2, "saratoga").reset(options={"pysol": names})[0]
    for name, observation in zip(names, together, strict=True):
        assert (env.reset(options={"pysol": name})[0] == observation).all()
        assert env.layout() == pysol_layout(name)
