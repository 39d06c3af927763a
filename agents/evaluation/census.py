"""The solver's verdicts on a set of deals."""

from collections.abc import Iterator
from functools import partial

from trigon_agents.evaluation.deals import Deals
from trigon_agents.parallel.progress import progress_bar
from trigon_agents.parallel.workers import Workers
from trigon_env.engine.state import Array
from trigon_env.rules import Rules
from trigon_env.solver.verdicts import checked_budget, solve_decks


def solved_pieces(
    rules: Rules, deals: Deals, budget: int, workers: Workers
) -> Iterator[tuple[Deals, Array, Array]]:
    """Each piece of the deals, with its verdicts and the most cards banked."""
    # A piece takes about a second at most, so that Ctrl-C is heard and the workers end together.
    largest = 1 << 17 if rules.trigon_like else max(10**7 // checked_budget(budget), 8)
    with progress_bar(deals.count, "solving") as bar:
        for solved in workers.map(partial(_solve, rules, budget), deals.pieces(largest)):
            bar.update(solved[0].count)
            yield solved


def _solve(rules: Rules, budget: int, deals: Deals) -> tuple[Deals, Array, Array]:
    return deals, *solve_decks(rules, deals.decks(), budget)
