"""The rules again, as slowly and plainly as they can be written, to compare the engine with.

Nothing here comes from the engine. Cards and moves are text, and a move returns a new game.
"""

from collections import deque
from dataclasses import dataclass, replace

RANKS = "A23456789TJQK"
SUITS = "CDHS"
PACK = [rank + suit for suit in SUITS for rank in RANKS]


def one_lower(card):
    return RANKS[RANKS.index(card[0]) - 1] + card[1]


def fits(rules, card, onto):
    if card[0] + onto[0] not in RANKS:
        return False
    return {
        "suit": card[1] == onto[1],
        "colour": (card[1] in "DH") != (onto[1] in "DH"),
        "other_suit": card[1] != onto[1],
        "any": True,
    }[rules.build]


def is_trigon_like(rules):
    return (rules.build, rules.spaces, rules.draw, rules.passes) == ("suit", "king", 1, None)


@dataclass(frozen=True)
class PlainGame:
    rules: object
    columns: tuple  # Bottom card first.
    face_down: tuple  # A count for each column.
    stock: tuple  # Next to be drawn first.
    waste: tuple = ()  # Top card last.
    banked: frozenset = frozenset()
    unseen_stock: frozenset = frozenset()
    redeals: int = 0  # Counted only where passes are limited.

    @classmethod
    def deal(cls, rules, layout):
        hidden, face_up = rules.visibility == "hidden", rules.visibility == "open"
        return cls(
            rules,
            columns=tuple(tuple(column) for column in layout["columns"]),
            face_down=tuple(0 if face_up else len(column) - 1 for column in layout["columns"]),
            stock=tuple(layout["stock"]),
            unseen_stock=frozenset(layout["stock"] if hidden else ()),
        )

    # Moves

    def legal_moves(self):
        moves = ["draw"] if self.can_draw() else []
        if self.waste:
            moves += self.moves_of(self.waste[-1])
        return sorted(moves + self.column_moves())

    def returns(self):
        if not self.rules.returns:
            return []
        tops = self.banked - {one_lower(card) for card in self.banked if card[0] != "A"}
        return [move for top in sorted(tops) for move in self.moves_of(top) if move[-1] != "F"]

    def column_moves(self):
        """The moves that leave the stock and the waste alone."""
        moves = self.returns()
        for number, column in enumerate(self.columns):
            for depth in reversed(range(self.face_down[number], len(column))):
                moves += self.moves_of(column[depth], number, depth)
                if not fits(self.rules, column[depth], column[depth - 1]):
                    break
        return moves

    def can_draw(self):
        pass_left = self.rules.passes is None or self.redeals + 1 < self.rules.passes
        return bool(self.stock or (self.waste and pass_left))

    def moves_of(self, card, source=None, depth=None):
        """The moves of the waste's top card, or of the run at `depth` of column `source`."""
        moves = []
        on_top = source is None or depth == len(self.columns[source]) - 1
        if on_top and (card[0] == "A" or one_lower(card) in self.banked):
            moves.append(f"{card}>F")
        for number, column in enumerate(self.columns):
            if column and number != source and fits(self.rules, card, column[-1]):
                moves.append(f"{card}>{column[-1]}")
        if () in self.columns and (self.rules.spaces == "any" or card[0] == "K"):
            whole_column = depth == 0
            if not whole_column or (self.rules.fill_from_right and any(self.face_down[source:])):
                moves.append(f"{card}>_")
        return moves

    def after(self, move):
        """The game after a move that is taken to be legal."""
        if move == "draw":
            return self._after_draw()
        card, target = move.split(">")
        columns, face_down = list(self.columns), list(self.face_down)
        waste, banked = self.waste, self.banked

        def lift(number, depth):
            run, columns[number] = columns[number][depth:], columns[number][:depth]
            face_down[number] = min(face_down[number], max(depth - 1, 0))
            return run

        if waste[-1:] == (card,):
            run, waste = (card,), waste[:-1]
        elif card in banked:
            run, banked = (card,), banked - {card}
        else:
            source = next(number for number in range(7) if card in columns[number])
            run = lift(source, columns[source].index(card))

        if target == "F":
            banked |= {card}
        elif target == "_":
            columns[self.columns.index(())] = run
        else:
            columns[[column[-1:] for column in columns].index((target,))] += run

        while self.rules.fill_from_right:
            gaps = [number for number in range(6) if not columns[number] and columns[number + 1]]
            if not gaps:
                break
            columns[gaps[0]] = lift(gaps[0] + 1, face_down[gaps[0] + 1])

        return replace(
            self, columns=tuple(columns), face_down=tuple(face_down), waste=waste, banked=banked
        )

    def _after_draw(self):
        if not self.stock:
            redeals = self.redeals + (self.rules.passes is not None)
            return replace(self, stock=self.waste, waste=(), redeals=redeals)
        drawn = self.stock[: self.rules.draw]
        return replace(
            self,
            stock=self.stock[len(drawn) :],
            waste=self.waste + drawn,
            unseen_stock=self.unseen_stock - set(drawn),
        )

    # What drawing can reach

    def cards_at_hand(self):
        """The cards that are on top of the waste now, or after some draws."""
        game, cards, visited = self, set(self.waste[-1:]), set()
        while game.can_draw() and (game.waste, game.redeals) not in visited:
            visited.add((game.waste, game.redeals))
            game = game.after("draw")
            cards.update(game.waste[-1:])
        return cards

    def moves_by_drawing(self):
        """Every move but `draw` that is legal now or after some draws."""
        stock_moves = [move for card in self.cards_at_hand() for move in self.moves_of(card)]
        return sorted(stock_moves + self.column_moves())

    def is_safe(self, move):
        if move == "draw":
            return False
        card, target = move.split(">")
        if is_trigon_like(self.rules):
            return target != "_"
        from_stock = card in self.stock + self.waste
        if target != "F" or (from_stock and (self.rules.draw, self.rules.passes) != (1, None)):
            return False
        if self.rules.returns and self.rules.fill_from_right and any(self.face_down):
            return False
        carried = {other for other in PACK if fits(self.rules, other, card)}
        for other in sorted(PACK, key=lambda other: -RANKS.index(other[0])) * self.rules.returns:
            if any(fits(self.rules, other, carrier) for carrier in carried):
                carried.add(other)
        return carried <= self.banked

    # The end

    def is_won(self):
        return len(self.banked) == 52

    def is_stuck(self, budget=300):
        """None if the answer takes more than `budget` arrangements of the columns."""
        if self.is_won() or self.unseen_stock:
            return False
        if is_trigon_like(self.rules):
            return not self.moves_by_drawing()
        # Shifting runs and drawing do not affect each other, so only the runs need a search.
        at_hand = self.cards_at_hand()
        visited, waiting = {self._table()}, deque([self])
        while waiting:
            game = waiting.popleft()
            if any(map(game.moves_of, at_hand)):
                return False
            for move in game.column_moves():
                shifted = game.after(move)
                turned = sum(shifted.face_down) < sum(game.face_down)
                if turned or len(shifted.banked) > len(self.banked):
                    return False
                if shifted._table() not in visited:
                    visited.add(shifted._table())
                    waiting.append(shifted)
            if len(visited) > budget:
                return None
        return True

    def is_over(self):
        return self.is_won() or self.is_stuck()

    def _table(self):
        """The columns; their order matters only where spaces fill from the right."""
        columns = zip(self.columns, self.face_down, strict=True)
        return tuple(columns if self.rules.fill_from_right else sorted(columns))

    def most_bankable(self, budget=20_000):
        """The most cards that any line of play banks, or None past `budget` positions."""
        most = 0
        visited, waiting = set(), [replace(self, unseen_stock=frozenset())]
        while waiting and most < 52:
            game = waiting.pop()
            position = (game._table(), game.stock, game.waste, game.redeals)
            if position in visited:
                continue
            if len(visited) == budget:
                return None
            visited.add(position)
            most = max(most, len(game.banked))
            banking_last = sorted(game.legal_moves(), key=lambda move: move.endswith("F"))
            waiting += map(game.after, banking_last)
        return most

    def is_winnable(self, budget=20_000):
        most = self.most_bankable(budget)
        return None if most is None else most == 52
