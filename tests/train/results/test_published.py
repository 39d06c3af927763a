"""The shipped per-deal results are those of the shipped agents."""

import pytest

from tests.optional import require
from trigon_agents import load
from trigon_agents.evaluation.outcomes import play_deals
from trigon_agents.loading import SEARCHERS, split_name
from trigon_agents.results.deals import Deals
from trigon_train.results.wins import all_published

RULES_OF_THUMB = ("greedy", "heuristic")
# `random` plays a deal differently in each size of evaluation.
RESULTS = {
    (wins.rules.name, wins.agent): wins for wins in all_published() if wins.agent != "random"
}
CASES = [
    pytest.param(game, agent, marks=[] if agent in RULES_OF_THUMB else pytest.mark.ci_only)
    for game, agent in RESULTS
]


@pytest.mark.parametrize(("game", "agent"), CASES)
def test_an_agent_wins_the_deals_that_it_is_said_to(game, agent):
    if agent.startswith("pretrained"):
        require("torch")
    wins, (name, keywords) = RESULTS[game, agent], split_name(agent)
    assert (wins.first, wins.layouts) == (0, "")
    deals = Deals(0, 4 if name in SEARCHERS and keywords.get("budget") != 0 else 150)
    played = play_deals(load(agent, wins.rules), name, wins.rules, deals)
    assert played.won.tolist() == wins.won[: deals.count].tolist()
