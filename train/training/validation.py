"""The fixed validation deals on which a run selects its best policy."""

from functools import lru_cache

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.outcomes import play_deals
from trigon_agents.protocol import Agent
from trigon_env.engine.state import Array
from trigon_env.envs.options import SPLITS
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import WON, solve_decks

_PIECE = 32_768


def validation_wins(agent: Agent, rules: Rules, count: int) -> int:
    return sum(
        int(play_deals(agent, "policy", rules, piece, worth_playing).won.sum())
        for piece, worth_playing in _pieces(rules, count)
    )


@lru_cache(maxsize=1)
def _pieces(rules: Rules, count: int) -> list[tuple[Deals, Array | None]]:
    """Most Trigon-like deals cannot be won, and proving so once is quicker than playing them."""
    deals = Deals(SPLITS["validation"].start, count)
    return [
        (piece, solve_decks(rules, piece.decks())[0] == WON if rules.trigon_like else None)
        for piece in deals.parts(_PIECE)
    ]
