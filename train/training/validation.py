"""The fixed validation deals on which a run selects its best policy, and the baselines' results."""

from collections.abc import Callable
from functools import lru_cache, partial

from trigon_agents.baselines.simple import HeuristicAgent, RandomAgent
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.protocol import Agent
from trigon_agents.results.deals import Deals
from trigon_env.engine.state import Array
from trigon_env.envs.options import SPLITS
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import WON, solve_decks
from trigon_train.training.settings import Settings

_PIECE = 32_768


def wins_in_all_games(agent_in: Callable[[Rules], Agent], settings: Settings) -> int:
    """The mixes of a list share the deals."""
    games, deals = settings.validation_games, settings.validation.deals
    return sum(
        validation_wins(agent_in(rules), rules, count)
        for number, rules in enumerate(games)
        if (count := len(range(number, deals, len(games))))
    )


def baseline_rates(settings: Settings) -> dict[str, float]:
    """By label. The solver is there only where it is cheap."""
    random_player = partial(RandomAgent, seed=0, mode=settings.mode)
    deals = settings.validation.deals
    wins = {
        f"random, {settings.mode} mode": wins_in_all_games(random_player, settings),
        "heuristic": wins_in_all_games(HeuristicAgent, settings),
    }
    if settings.rules.trigon_like and not settings.mixes:
        winnable = (won for _, won in _pieces(settings.rules, deals) if won is not None)
        wins["solver"] = sum(int(won.sum()) for won in winnable)
    return {label: count / deals for label, count in wins.items()}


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
