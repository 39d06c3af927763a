"""Boards as text, the 156 digits, and Solvitaire's JSON for a game under way."""

import json
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pysol_cards.cards import CardRenderer
from pysol_cards.deal_game import Game
from pysol_cards.random_base import RandomBase

from tests.env.damage import damaged_files
from tests.env.playing import SPREAD, play_randomly
from tests.processes import SAMPLES
from trigon_env import (
    GameRecord,
    Rules,
    TrigonEnv,
    board_text,
    deal_layout,
    layout_of,
    pysol_layout,
    read_board,
    read_deals,
    solve,
)
from trigon_env.formats import board_lines, deal_files
from trigon_env.notation import parse_card

GAME = "klondike_draw3"
BOARD, DIGITS, UNDER_WAY, AS_JSON, AS_SEEN = (
    (SAMPLES / "boards" / name).read_text(encoding="utf-8")
    for name in ("board.txt", "digits.txt", "under_way.txt", "under_way.json", "as_seen.txt")
)
MOVES = "4H>5S 3S>4H 6H>7C 5S>6H KS>_ draw 8C>9D AS>F 6C>7D 2D>3S 7D>8C"


@pytest.fixture
def deals_in(tmp_path):
    def layouts(content):
        path = tmp_path / "deals.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [layout_of(deck) for deck in read_deals(path)]

    return layouts


@pytest.fixture(scope="module")
def played():
    return GameRecord(GAME, deal_layout(7), MOVES.split())


@pytest.fixture(scope="module")
def seen(played):
    *_, (observation, _) = played.positions()
    return observation


SPELLINGS = {
    "clean": str,
    "lower case": str.lower,
    "tens": lambda text: re.sub(r"T(?=[CDHS])", "10", text),
    "symbols": lambda text: re.sub(
        r"(?<=[\dATJQK])[CDHS]\b", lambda suit: "♣♦♥♠"["CDHS".index(suit[0])] + "\ufe0f", text
    ),
    "tabs and no-break spaces": lambda text: text.replace(" ", "\t\xa0"),
    "commas": lambda text: text.replace(" ", ", "),
    "blank lines": lambda text: text.replace("\n", " \n\n  "),
    "comments": lambda text: "# Mine: deal 7\n" + text.replace("\n", " # a note\n"),
    "crlf and a mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "Stock": lambda text: text.replace("Talon", "Stock "),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_boards_and_digits_share_a_file_in_any_spelling(deals_in, seen, spelling):
    spelled = SPELLINGS[spelling]
    assert deals_in(spelled(BOARD + DIGITS + DIGITS + BOARD + BOARD)) == [deal_layout(7)] * 5
    assert read_board(spelled(AS_SEEN), GAME).tolist() == seen.tolist()


@pytest.mark.parametrize("tens_as_t", [True, False])
def test_what_pysol_cards_prints_is_its_deal(deals_in, tens_as_t):
    games = [Game("klondike", number, RandomBase.DEALS_PYSOLFC) for number in (1, 40_000)]
    text = "".join(game.calc_layout_string(CardRenderer(tens_as_t)) for game in games)
    assert deals_in(text.encode("utf-16")) == [pysol_layout(1), pysol_layout(40_000)]


def test_a_deal_shows_its_player_what_the_environment_does():
    for game in ("trigon", "saratoga", "chinaman", "klondike,visibility=known"):
        observation, _ = TrigonEnv(game).reset(options={"deal": 7})
        for text in (BOARD, DIGITS, re.sub("[<>]", "", BOARD)):
            assert read_board(text, game).tolist() == observation.tolist()


UNDER_WAY_FORMS = {
    "as seen": AS_SEEN,
    "in full": UNDER_WAY,
    "top cards": UNDER_WAY.replace("C-0 D-0 H-0 S-A", "AS"),
    "labels last": "".join(UNDER_WAY.splitlines(True)[3:] + UNDER_WAY.splitlines(True)[:3]),
    "Klondike-Solver": re.sub(r"Talon:(.*)\nWaste.*", r"Talon: QS TH ==>\1 <==", UNDER_WAY),
    "Solvitaire": AS_JSON,
    "a list for each foundation": AS_JSON.replace('["AS"]', '[[], [], ["AS"], []]'),
}


@pytest.mark.parametrize("form", UNDER_WAY_FORMS)
def test_a_game_under_way_is_the_observation_after_its_moves(seen, form):
    assert read_board(UNDER_WAY_FORMS[form], GAME).tolist() == seen.tolist()


def test_the_text_of_an_observation_is_the_board_as_seen(seen):
    assert board_text(seen, GAME) == AS_SEEN


@st.composite
def any_mix(draw):
    build = draw(st.sampled_from(["suit", "colour", "other_suit", "any"]))
    table = draw(st.sampled_from([{}, {"visibility": "open"}, {"visibility": "known"}]))
    return Rules(
        build=build,
        spaces=draw(st.sampled_from(["king", "any"])),
        draw=draw(st.sampled_from([1, 2, 3, 7, 24])),
        passes=draw(st.sampled_from([None, 1, 2, 3])),
        fill_from_right=table.get("visibility") != "open" and draw(st.booleans()),
        returns=build != "suit" and draw(st.booleans()),
        **table,
    )


@settings(max_examples=120)
@given(
    game=st.sampled_from(SPREAD) | any_mix(),
    mode=st.sampled_from(["full", "onward", "decisions", "useful"]),
    seed=st.integers(0, 2**32),
)
def test_any_position_of_any_mix_comes_back_from_its_text(game, mode, seed):
    env = TrigonEnv(game, mode=mode)
    first, _ = env.reset(seed=seed)
    later = [step[0] for step in play_randomly(env, random.Random(seed), 120)]
    for observation in [first, *later[::-4]]:
        text = board_text(observation, game)
        back = read_board(text, game)
        assert back.dtype == np.uint8
        assert back.tolist() == observation.tolist(), text
        assert board_text(back, game) == text


def test_each_position_on_the_way_to_a_win_comes_back(played):
    won = GameRecord(GAME, played.layout, solve(played.layout, GAME).moves)
    for observation, _ in won.positions():
        assert read_board(board_text(observation, GAME), GAME).tolist() == observation.tolist()
    assert board_text(observation, GAME).endswith("C-K D-K H-K S-K\n" + ":\n" * 7)


FAULTS = [
    ("## 7S", "## 7C", "line 8: in column 5, 7C is named twice: it is also in column 4, on line 7"),
    ("6H 5S", "5S 6H", "line 8: in column 5, 5S does not fit on 7C"),
    ("## 7S", "## 7X", "line 7: in column 4, '7X' is not a card"),
    ("## 7S", "7S ##", "line 7: in column 4, a face-down card lies on 7S"),
    ("## 7S", "## ##", "line 7: in column 4, the last card is face down"),
    ("KS\n:\n## ##", "## KS\n:\n##", "line 4: in column 1, more cards are face down than the 0"),
    ("## 7S", "7S", "line 1: the board has 51 cards, not 52"),
    (":\n", "", "line 1: a board has 7 columns, not 6"),
    (":\n", ":\n:\n", "line 11: a board has only 7 columns"),
    ("Waste:", "Wast:", "line 2: 'WAST' is none of"),
    ("Waste:", "Stock:", "line 2: this board has a line for the stock already"),
    ("TH QS", "TH ##", "line 2: in the waste, every card has been turned up"),
    ("Talon: ##", "Talon: QD", "line 1: in the stock, some cards are seen and some not"),
    (" ##\nWaste:", "\nWaste: QD", "line 1: in the stock, draws of 3 cannot leave 20"),
    ("S-A", "S-A 3S", "line 3: in the foundations, AS and 3S are of one suit"),
    ("S-A", "S-A\nRedeals: 5", "line 4: Redeals is 5, but klondike_draw3 has unlimited passes"),
    ("S-A", "S-A\nRedeals: two", "line 4: Redeals is the number of passes left, not 'TWO'"),
    ("## 9S\n", "## 9S\n" + BOARD, "line 11: a second board begins"),
]


@pytest.mark.parametrize(("right", "wrong", "cause"), FAULTS, ids=range(len(FAULTS)))
def test_a_board_that_cannot_arise_gets_its_line_and_cause(right, wrong, cause):
    assert right in AS_SEEN
    with pytest.raises(ValueError, match=cause):
        read_board(AS_SEEN.replace(right, wrong, 1), GAME)


@pytest.mark.parametrize(
    ("text", "game", "cause"),
    [
        (AS_SEEN, "trigon", "line 8: in column 5, 6H does not fit on 7C in the game trigon"),
        (AS_SEEN, "saratoga", "line 1: .* saratoga shows them all"),
        (AS_SEEN, "klondike,fill_from_right=true", "line 5: in column 2, there is a space"),
        (UNDER_WAY, "chinaman", "line 1: chinaman has 2 passes: give .* `Redeals`"),
        (AS_SEEN, "chinaman", "line 1: chinaman has 2 passes: .* `Redeals: 0` in the last"),
        ("Game: klondyke\n" + AS_SEEN, GAME, "line 1: unknown game 'klondyke'"),
        (AS_SEEN.replace("TH QS", "## QS"), GAME, "line 2: in the waste, .* `trigon advise`"),
        ("Redeals: 0\n" + AS_SEEN, "chinaman", "line 2: .* every card has been seen after one"),
        (DIGITS.replace("054", "", 1), GAME, "line 2: a deal in digits has 156, not 153"),
        (DIGITS.replace("054", "055", 1), GAME, "line 2: card 1 is 055"),
        (DIGITS.replace("054", "072", 1), GAME, "line 2: in column 2, 7D is named twice"),
        ("# Nothing\n", GAME, "holds no deals"),
        ("// Mine\n" + AS_JSON, GAME, "line 2: JSON follows other text"),
    ],
    ids=range(13),
)
def test_a_board_is_checked_against_its_game(text, game, cause):
    with pytest.raises(ValueError, match=cause):
        read_board(text, game)


@pytest.mark.parametrize(
    ("line", "game"),
    [
        ("Game: saratoga", "saratoga"),
        ("\ufeffgame : Klondike, draw = 3, passes=3 # As in Vegas", "klondike,draw=3,passes=3"),
        ("GAME: Patience/Chinaman-v0", "chinaman"),
    ],
)
def test_a_board_may_name_its_game(line, game):
    for text in (f"{line}\n{BOARD}", f"{BOARD}\n{line}", f"{line}\n{DIGITS}"):
        assert read_board(text).tolist() == read_board(BOARD, game).tolist()
        assert read_board(text).tolist() != read_board(BOARD).tolist()


def _is_refused_or_sound(text):
    try:
        observation = read_board(text, GAME)
    except ValueError as error:
        assert re.match(r"the text(, line \d+| holds no deals)", str(error))
    else:
        TrigonEnv(GAME).restore_observation(observation)


@settings(max_examples=300)
@given(
    text=st.sampled_from([AS_SEEN, UNDER_WAY, BOARD, DIGITS]),
    start=st.integers(0, 260),
    length=st.sampled_from([0, 1, 3, 5]),
    patch=st.text("#<>:- \n17KHS²", max_size=3) | st.text(max_size=2),
)
def test_damaged_text_is_refused_with_its_line_or_is_a_position(text, start, length, patch):
    _is_refused_or_sound(text[:start] + patch + text[start + length :])


@settings(max_examples=200)
@given(content=damaged_files(json.loads(AS_JSON)))
def test_damaged_json_is_refused_with_its_line_or_is_a_position(content):
    _is_refused_or_sound(content.decode(errors="replace"))


@pytest.mark.parametrize(
    ("text", "what"),
    [(UNDER_WAY, "a game under way"), (AS_JSON, "a game under way"), (AS_SEEN, "unseen cards")],
    ids=range(3),
)
def test_where_only_a_fresh_deal_will_do_it_says_so(deals_in, text, what):
    with pytest.raises(ValueError, match=f"line 1: .*{what}, and only a fresh deal will do"):
        deals_in(text)


def test_the_limits_on_deal_files_hold_for_boards(deals_in, monkeypatch):
    monkeypatch.setattr(board_lines, "MAX_VALUE_CHARACTERS", 100)
    with pytest.raises(ValueError, match="line 10: over the limit of 100 characters"):
        deals_in(BOARD + DIGITS)
    monkeypatch.setattr(deal_files, "MAX_FILE_BYTES", len(BOARD) - 1)
    for read in (deals_in, read_board):
        with pytest.raises(ValueError, match="than the limit of"):
            read(BOARD)


def test_a_record_from_a_board_turns_the_cards_that_the_deal_would(played, tmp_path):
    moves = solve(GameRecord(GAME, None, board=UNDER_WAY)).moves
    record = GameRecord(GAME, None, moves, board=UNDER_WAY.lower())
    whole = GameRecord(GAME, played.layout, [*played.moves, *moves])
    ours, theirs = ([seen.tolist() for seen, _ in game.positions()] for game in (record, whole))
    assert ours == theirs[len(played.moves) :]
    assert ours[-1][parse_card("KS")] == 2  # Banked.

    record.save(tmp_path / "game.json")
    fields = json.loads((tmp_path / "game.json").read_text())
    assert (fields["version"], fields["board"]) == (3, UNDER_WAY.splitlines())
    assert GameRecord.load(tmp_path / "game.json") == record


def test_a_record_needs_every_card_and_only_one_start():
    with pytest.raises(ValueError, match="a card is unseen"):
        GameRecord(GAME, None, board=AS_SEEN)
    with pytest.raises(ValueError, match="from a board has no layout"):
        GameRecord(GAME, deal_layout(7), board=UNDER_WAY)
