"""The shipped per-deal results are those of the shipped agents."""

import pytest

from tests.optional import require
from trigon_agents import load
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.names import SEARCHERS, split_name
from trigon_agents.results.deals import Deals
from trigon_agents.results.files import published_on_games

RULES_OF_THUMB = ("greedy", "heuristic")
# `random` plays a deal differently in each size of evaluation.
RESULTS = {
    (each.records[0].game.name, each.name): each.records[0]
    for each in published_on_games()
    if each.name != "random"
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
    assert (wins.deals.start, wins.layouts) == (0, "")
    deals = Deals(0, 4 if name in SEARCHERS and keywords.get("budget") != 0 else 150)
    played = play_deals(load(agent, game), name, wins.game.rules, deals)
    assert played.won.tolist() == wins.won[: deals.count].tolist()
