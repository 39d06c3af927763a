"""The shipped per-deal results are those of the shipped agents."""

import pytest

from tests.optional import require
from trigon_agents import load
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.outcomes import play_deals
from trigon_agents.loading import SEARCHERS
from trigon_train.results.wins import published

# `random` plays a deal differently in each size of evaluation.
RESULTS = [
    pytest.param(name, wins, id=f"{rules.name}-{name}", marks=[pytest.mark.ci_only] * slow)
    for rules, by_name in published().items()
    for name, wins in by_name.items()
    for slow in [name not in ("greedy", "heuristic")]
    if name != "random"
]


@pytest.mark.parametrize(("name", "wins"), RESULTS)
def test_an_agent_wins_the_deals_that_it_is_said_to(name, wins):
    if name.startswith("pretrained"):
        require("torch")
    assert (wins.first, wins.layouts) == (0, "")
    deals = Deals(0, 4 if name in SEARCHERS else 200)
    played = play_deals(load(wins.agent, wins.rules), name, wins.rules, deals)
    assert played.won.tolist() == wins.won[: deals.count].tolist()
