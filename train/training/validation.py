"""The fixed validation deals on which a run selects its best policy."""

from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.outcomes import play_deals
from trigon_agents.protocol import Agent
from trigon_env.options import SPLITS
from trigon_env.rules import Rules
from trigon_env.solver.search import WON
from trigon_env.solver.verdicts import solve_decks

_PIECE = 32_768


def validation_wins(agent: Agent, rules: Rules, count: int) -> int:
    deals = Deals(SPLITS["validation"].start, count)
    wins = 0
    for start in range(0, count, _PIECE):
        piece = deals.part(start, _PIECE)
        # Most Trigon-like deals cannot be won, and proving so is quicker than playing them.
        worth_playing = solve_decks(rules, piece.decks())[0] == WON if rules.trigon_like else None
        wins += int(play_deals(agent, "policy", rules, piece, worth_playing).won.sum())
    return wins
