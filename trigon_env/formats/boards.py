"""A board: a position written pile by pile. `board_lines.py` reads one from text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from trigon_env.engine.card_sets import CARDS, NO_CARD, RANKS, SUITS, UNSEEN
from trigon_env.engine.state import (
    BANKED,
    COLUMNS,
    IDLE_PASSES,
    IN_COLUMN,
    IN_STOCK,
    OBSERVATION_SIZE,
    STOCK,
    Array,
)
from trigon_env.notation import CARD_NAMES, RANK_LETTERS, SUIT_LETTERS, fits
from trigon_env.observations.compact import observation_views, positions_from
from trigon_env.observations.reading import positions_shown
from trigon_env.rules import Rules, get_rules

UNSEEN_MARK = "##"

_DEALT_SIZES = [*range(1, COLUMNS + 1)]
_FIRST_IN_DECK = [column * (column + 1) // 2 for column in range(COLUMNS)]


class Pile(NamedTuple):
    name: str  # For messages, as is `place`: `column 3`, and `board.txt, line 6`.
    place: str
    cards: Sequence[int] = ()
    face_down: int = 0

    def fault(self, cause: str) -> ValueError:
        return ValueError(f"{self.place}: in {self.name}, {cause}")

    def descends(self) -> bool:
        """Whether it ends face up, with cards that would be a run in some game."""
        ranks = [card % RANKS for card in self.cards[self.face_down :]]
        return bool(ranks) and all(above == beneath - 1 for beneath, above in pairwise(ranks))


@dataclass(frozen=True)
class WrittenBoard:
    """What a file says of a position. Whether it can arise depends on the game."""

    place: str
    stock: Pile  # Next card first.
    waste: Pile  # Top card last.
    foundations: Pile  # Every banked card.
    columns: Sequence[Pile]  # Bottom card first.
    redeals: int | None = None
    redeals_place: str = ""
    rules: Rules | None = None  # Of the game that it names.

    def __post_init__(self) -> None:
        holders: dict[int, Pile] = {}
        for pile in self._piles():
            for card in pile.cards:
                if card != UNSEEN and card in holders:
                    first = holders[card]
                    line = "" if first.place == pile.place else first.place.rpartition(", ")[2]
                    also = f"{first.name}, on {line}" if line else first.name
                    raise pile.fault(f"{CARD_NAMES[card]} is named twice: it is also in {also}")
                holders[card] = pile
        if (count := sum(len(pile.cards) for pile in self._piles())) != CARDS:
            missing = " ".join(name for card, name in enumerate(CARD_NAMES) if card not in holders)
            hint = f"count the {UNSEEN_MARK} again" if UNSEEN in holders else f"missing: {missing}"
            raise ValueError(f"{self.place}: the board has {count} cards, not {CARDS}; {hint}")

    def deck(self) -> Array | None:
        """The cards in dealing order, if the board is a fresh deal with every card named."""
        if not self.has_dealt_shape() or self.unseen_pile():
            return None
        marks = [column.face_down for column in self.columns]
        is_unmarked = not any(marks) and not all(map(Pile.descends, self.columns))
        if not is_unmarked and marks != [*range(COLUMNS)]:
            return None
        piles = (*self.columns, self.stock)
        return np.array([card for pile in piles for card in pile.cards], np.int8)

    def has_dealt_shape(self) -> bool:
        sizes = [len(column.cards) for column in self.columns]
        return sizes == _DEALT_SIZES and len(self.stock.cards) == STOCK

    def unseen_pile(self) -> Pile | None:
        return next((pile for pile in self._piles() if UNSEEN in pile.cards), None)

    def observation(self, rules: Rules) -> Array:
        """What the player sees. An observation holds every card that was ever turned."""
        board = self._settled(rules)
        board._check_nothing_forgotten(rules)
        return _observation_of(board._as_seen(rules))

    def possibilities(self, rules: Rules, count: int, seed: int) -> tuple[Rules, Array]:
        """For a player who has not kept track of the stock: observations that fit, and their rules.

        Cards left unnamed in the waste or among named ones are drawn by lot, `count` times.
        """
        if rules.passes is None and self.redeals == 0:
            raise ValueError(
                f"{self.redeals_place}: Redeals is 0, but {rules.name} has unlimited passes: "
                f"name a game with a limit, such as {replace(rules, passes=3).name}"
            )
        board = self._settled(rules)._as_seen(rules)
        is_talon_unknown = set(board.stock.cards) == {UNSEEN}
        if rules.passes is None:
            board = replace(board, redeals=0)
        elif is_talon_unknown:  # To this player it is the first pass, of a game with fewer.
            rules = replace(rules, passes=1 + (board.redeals or 0))
        named = [card for pile in board._piles() for card in pile.cards]
        unnamed, generator = np.setdiff1d(range(CARDS), named), np.random.default_rng(seed)

        def filled(pile: Pile, cards: list[int]) -> Pile:
            return pile._replace(cards=[cards.pop() if c == UNSEEN else c for c in pile.cards])

        def possibility() -> Array:
            cards = generator.permutation(unnamed).tolist()
            stock = board.stock if is_talon_unknown else filled(board.stock, cards)
            return _observation_of(replace(board, stock=stock, waste=filled(board.waste, cards)))

        observations = np.array([possibility() for _ in range(count)])
        return rules, observations[: 1 if (observations == observations[0]).all() else count]

    def position(self, rules: Rules) -> Array:
        """A batch of one for the engine, with the cards that the player has not seen."""
        board = self.in_full(rules)
        positions = positions_from(_observation_of(board._as_seen(rules))[None], rules)
        deck = positions["deck"][0]
        for first, column in zip(_FIRST_IN_DECK, board.columns, strict=True):
            deck[first : first + column.face_down] = column.cards[: column.face_down]
        deck[CARDS - len(board.stock.cards) :] = board.stock.cards
        return positions

    def in_full(self, rules: Rules) -> Self:
        """Checked as the start of a game that can be played out."""
        if pile := self.unseen_pile():
            raise pile.fault(
                f"a card is unseen ({UNSEEN_MARK}), and only `trigon advise` can do without it"
            )
        board = self._settled(rules)
        return board if rules.passes else replace(board, redeals=None)

    def text(self) -> str:
        def names(pile: Pile) -> list[str]:
            return [
                UNSEEN_MARK
                if card == UNSEEN
                else f"<{CARD_NAMES[card]}>"
                if index < pile.face_down
                else CARD_NAMES[card]
                for index, card in enumerate(pile.cards)
            ]

        suits = [card // RANKS for card in self.foundations.cards]
        tops = [f"{SUIT_LETTERS[s]}-{f'0{RANK_LETTERS}'[suits.count(s)]}" for s in range(SUITS)]
        lines = [
            ["Talon:", *names(self.stock)],
            ["Waste:", *names(self.waste)],
            ["Foundations:", *tops],
            *([] if self.redeals is None else [["Redeals:", str(self.redeals)]]),
            *(names(column) or [":"] for column in self.columns),
        ]
        return "".join(" ".join(words) + "\n" for words in lines)

    def _piles(self) -> tuple[Pile, ...]:
        return self.stock, self.waste, self.foundations, *self.columns

    def _settled(self, rules: Rules) -> Self:
        """Checked, with the face-down cards and the passes left as these rules have them."""
        if rules.visibility != "hidden" and (pile := self.unseen_pile()):
            raise pile.fault(f"a card is unseen ({UNSEEN_MARK}), but {rules.name} shows them all")
        is_deal, columns = self.deck() is not None, []
        for index, column in enumerate(self.columns):
            face_down = index if is_deal else column.face_down
            columns.append(column._replace(face_down=face_down * (rules.visibility != "open")))
            _check_column(columns[-1], index, rules)
        for left, right in pairwise(columns):
            if rules.fill_from_right and right.cards and not left.cards:
                raise left.fault(f"there is a space, which {rules.name} fills from the right")
        if (count := len(self.stock.cards) + len(self.waste.cards)) > STOCK:
            raise self.stock.fault(f"with the waste, there are {count} cards; {STOCK} are dealt")
        if UNSEEN in self.waste.cards[-1:]:
            raise self.waste.fault(
                "every card has been turned up, and the last, on top, needs its name"
            )
        return replace(self, columns=columns, redeals=self._redeals_in(rules, is_deal))

    def _redeals_in(self, rules: Rules, is_deal: bool) -> int:
        most = IDLE_PASSES if rules.passes is None else rules.passes - 1
        if self.redeals is not None:
            if self.redeals > most:
                passes = "unlimited passes" if rules.passes is None else f"at most {most} left"
                raise ValueError(
                    f"{self.redeals_place}: Redeals is {self.redeals}, "
                    f"but {rules.name} has {passes}"
                )
            return self.redeals
        if rules.passes is None:
            return 0
        if most and not is_deal:
            raise ValueError(
                f"{self.place}: {rules.name} has {rules.passes} passes: give the passes left after "
                f"this one as `Redeals`, with a line such as `Redeals: {most}` in the first pass "
                "or `Redeals: 0` in the last"
            )
        return most

    def _check_nothing_forgotten(self, rules: Rules) -> None:
        def fault(pile: Pile, cause: str) -> ValueError:
            return pile.fault(f"{cause}, so each needs its name, except for `trigon advise`")

        stock = self.stock.cards
        if UNSEEN in self.waste.cards:
            raise fault(self.waste, "every card has been turned up")
        if UNSEEN not in stock:
            return
        if set(stock) != {UNSEEN}:
            raise fault(self.stock, "some cards are seen and some not")
        if not self._is_first_pass(rules):
            raise fault(self.stock, "every card has been seen after one pass")
        if (STOCK - len(stock)) % rules.draw:
            cause = f"draws of {rules.draw} cannot leave {len(stock)} cards unseen"
            raise fault(self.stock, cause)

    def _is_first_pass(self, rules: Rules) -> bool:
        """Whether it may be, by the passes left."""
        return rules.passes is None or self.redeals == rules.passes - 1

    def _as_seen(self, rules: Rules) -> Self:
        """A board that names its face-down cards was written by someone who sees more than a
        player does, so its stock is unseen too, wherever that can be."""
        if rules.visibility != "hidden":
            return self
        columns = [
            pile._replace(cards=[*[UNSEEN] * pile.face_down, *pile.cards[pile.face_down :]])
            for pile in self.columns
        ]
        seen = replace(self, columns=columns)
        sees_all = any(pile.face_down for pile in columns) and not self.unseen_pile()
        in_whole_draws = (STOCK - len(self.stock.cards)) % rules.draw == 0
        hides_stock = sees_all and in_whole_draws and self._is_first_pass(rules)
        hidden = self.stock._replace(cards=[UNSEEN] * len(self.stock.cards))
        return replace(seen, stock=hidden) if hides_stock else seen


def _check_column(column: Pile, dealt_under: int, rules: Rules) -> None:
    """Above the cards dealt under a column's last one, and those face down, there is one run."""
    if column.face_down and column.face_down == len(column.cards):
        raise column.fault("the last card is face down, but it turns up once it is uncovered")
    if column.face_down > dealt_under:
        raise column.fault(f"more cards are face down than the {dealt_under} dealt so")
    run = column.cards[dealt_under if rules.visibility == "open" else column.face_down :]
    for beneath, above in pairwise(run):
        if not fits(rules, above, beneath):
            raise column.fault(
                f"{CARD_NAMES[above]} does not fit on {CARD_NAMES[beneath]} "
                f"in the game {rules.name}"
            )


def _observation_of(board: WrittenBoard) -> Array:
    observation = np.zeros(OBSERVATION_SIZE, np.uint8)
    views, stock = observation_views(observation), [*board.waste.cards, *board.stock.cards]
    places = np.zeros(UNSEEN + 1, np.uint8)
    places[stock], places[list(board.foundations.cards)] = IN_STOCK, BANKED
    views.columns[...] = views.stock[...] = NO_CARD
    for index, column in enumerate(board.columns):
        places[list(column.cards)] = IN_COLUMN + index
        views.columns[index, : len(column.cards)] = column.cards
        views.heights[index], views.face_down[index] = len(column.cards), column.face_down
    views.cards[...], views.stock[: len(stock)] = places[:CARDS].reshape(SUITS, RANKS), stock
    views.stock_size[...], views.waste_size[...] = len(stock), len(board.waste.cards)
    views.redeals[...] = board.redeals or 0
    return observation


def board_text(observation: Any, game: str | Rules = "trigon") -> str:
    """One observation, of any kind, as a board. `read_board` gives the compact one back."""
    rules = get_rules(game)
    position = positions_shown(np.asarray(observation)[None], rules)[0]

    def pile(cards: Array, face_down: int = 0) -> Pile:
        return Pile("", "", cards.tolist(), face_down)

    stock, redeals = position["stock"][: position["stock_size"]], int(position["redeals"])
    columns = zip(position["columns"], position["heights"], position["face_down"], strict=True)
    return WrittenBoard(
        place="",
        stock=pile(stock[position["waste_size"] :]),
        waste=pile(stock[: position["waste_size"]]),
        foundations=pile(np.flatnonzero(position["cards"] == BANKED)),
        columns=[pile(cards[:height], face_down) for cards, height, face_down in columns],
        redeals=redeals if redeals or rules.passes else None,
    ).text()
