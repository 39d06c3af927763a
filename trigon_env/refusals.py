"""Why a move is not legal, in words that give away no unseen card."""

from itertools import pairwise

from trigon_env.engine.card_sets import RANKS
from trigon_env.notation import CARD_NAMES, fits, parse_card
from trigon_env.render.board import Board
from trigon_env.rules import Rules

_LEFT_OUT = "it is not among the moves on offer"


def why_illegal(rules: Rules, board: Board, move: str, *, names_stock_cards: bool = False) -> str:
    """For a move in standard notation that the engine has already refused.

    `names_stock_cards` is for the modes in which a move may take a card that draws would reach.
    """
    if move == "draw":
        if board.stock or (board.waste and board.redeals != 0):
            return _LEFT_OUT
        return "the stock is empty and " + ("no pass is left" if board.waste else "so is the waste")
    name, _, place = move.partition(">")
    card = parse_card(name)
    column = _column_of(board, card)
    can_return = rules.returns and card in board.foundations and place != "F"
    if names_stock_cards and card in board.waste + board.stock:
        try:
            draws_to_reach(rules, board, card)
        except ValueError as error:
            return str(error)
    elif column is None and board.waste[-1:] != [card] and not can_return:
        return _whereabouts(rules, board, card)
    tail = [card] if column is None else column[column.index(card) :]
    if place == "F":
        if len(tail) > 1:
            return f"{name} is covered by {CARD_NAMES[tail[1]]}"
        top = board.foundations[card // RANKS]
        needed = card - card % RANKS if top is None else top + 1
        return _LEFT_OUT if card == needed else f"its foundation takes {CARD_NAMES[needed]} next"
    for beneath, above in pairwise(tail):
        if not fits(rules, above, beneath):
            return f"the cards from {name} on are not a run: {_misfit(above, beneath)}"
    if place == "_":
        if all(board.columns):
            return "there is no space"
        return "moving a whole column into a space changes nothing" if tail == column else _LEFT_OUT
    target = parse_card(place)
    if not fits(rules, card, target):
        return _misfit(card, target)
    onto = _column_of(board, target)
    if onto is None:
        return f"{place} is not face up in a column"
    if onto is column:
        return f"{name} and {place} are in the same column"
    if onto[-1] == target:
        return _LEFT_OUT
    return f"{place} is covered by {CARD_NAMES[onto[onto.index(target) + 1]]}"


def draws_to_reach(rules: Rules, board: Board, card: int) -> int:
    """How many draws put a known stock card on top of the waste. Raises ValueError if none do."""
    cards, turned = board.waste + board.stock, len(board.waste)
    if card not in cards:
        raise ValueError(f"{CARD_NAMES[card]} has not been seen in the stock")
    # Every pass after the first turns the same cards, so one is enough.
    may_redeal, draws = board.redeals != 0, 0
    while turned != cards.index(card) + 1:
        if turned < len(cards):
            turned = min(turned + rules.draw, len(cards))
        elif may_redeal:
            turned, may_redeal = 0, False
        else:
            raise ValueError(f"drawing does not bring {CARD_NAMES[card]} to the top of the waste")
        draws += 1
    return draws


def _whereabouts(rules: Rules, board: Board, card: int) -> str:
    name, top = CARD_NAMES[card], board.foundations[card // RANKS]
    if card in board.waste + board.stock:
        pile = "waste" if card in board.waste else "stock"
        return f"{name} is in the {pile}, and only the top card of the waste can move"
    if top is not None and card <= top:
        if not rules.returns:
            return f"{name} is on its foundation, and never comes back"
        return f"{name} is on its foundation" + f", under {CARD_NAMES[top]}" * (card < top)
    return f"{name} has not been turned up"


def _column_of(board: Board, card: int) -> list[int] | None:
    """The column in which the card lies face up."""
    if card in board.buried:
        return None
    return next((column for column in board.columns if card in column), None)


def _misfit(card: int, onto: int) -> str:
    return f"{CARD_NAMES[card]} does not fit on {CARD_NAMES[onto]}"
