"""What holds for every agent, on every game."""

import numpy as np
import pytest

from tests.agents.positions import met_in_play, untrained_policy
from tests.env.playing import SPREAD
from tests.optional import require
from trigon_agents import load
from trigon_agents.baselines.advice import play_out
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.other_modes import InOtherMode
from trigon_agents.results.deals import Deals
from trigon_env import GAMES, TrigonVectorEnv, observation_views
from trigon_env.engine.useful import MAX_MOVES
from trigon_env.jit.compiler import kernel
from trigon_env.rules import get_rules

NETWORKS = {
    "suits, full": {"mode": "full", "kind": "suits"},
    "moves, full": {"mode": "full", "kind": "moves"},
    "suits": {"kind": "suits", "sees_advice": True},
    "useful moves": {"kind": "moves", "useful_moves_only": True, "sees_advice": True},
}
LEARNED = [pytest.param(name, marks=pytest.mark.slow) for name in NETWORKS]
STEADY = ["greedy", "heuristic", "search", *LEARNED]


@pytest.fixture
def make(tmp_path):
    def agent(name, game):
        if name in NETWORKS:
            require("torch", "safetensors")
            return load(untrained_policy(tmp_path / "policy", game, **NETWORKS[name]), game)
        return load(name, game, budget=12) if name == "search" else load(name, game)

    return agent


@pytest.mark.parametrize("game", SPREAD)
@pytest.mark.parametrize("name", ["random", *STEADY])
def test_actions_are_legal_for_either_kind_of_mask_and_for_no_rows(make, name, game):
    agent = make(name, game)
    observations, masks = met_in_play(game, agent.mode)
    before = observations.copy(), masks.copy()
    actions = agent.act(observations, masks)
    assert actions.dtype.kind == "i"
    assert masks[np.arange(len(masks)), actions].all()
    assert np.array_equal(make(name, game).act(observations, masks.astype(bool)), actions)
    assert agent.act(observations[:0], masks[:0]).shape == (0,)
    assert all(map(np.array_equal, before, (observations, masks)))


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", STEADY)
def test_a_choice_does_not_depend_on_the_other_rows(make, name, game):
    agent = make(name, game)
    observations, masks = met_in_play(game, agent.mode, games=6)
    together = agent.act(observations, masks).tolist()
    assert agent.act(observations[::-1], masks[::-1]).tolist() == together[::-1]
    alone = [
        agent.act(row[None], mask[None])[0] for row, mask in zip(observations, masks, strict=True)
    ]
    assert alone == together


@pytest.mark.parametrize("game", SPREAD)
@pytest.mark.parametrize(
    ("name", "deals"),
    [
        ("greedy", 1000),
        ("heuristic", 1000),
        ("search", 12),
        pytest.param("useful moves", 30, marks=pytest.mark.slow),
    ],
)
def test_no_game_is_cut_off_or_has_an_illegal_move(make, name, deals, game):
    outcomes = play_deals(make(name, game), name, get_rules(game), Deals(0, deals))
    assert not outcomes.illegal.any()
    assert not outcomes.cut_off.any()
    assert np.array_equal(outcomes.won, outcomes.banked == 52)


def test_the_random_agent_is_uniform():
    observations, masks = np.zeros((30_000, 1)), np.zeros((30_000, 105), bool)
    masks[:, [0, 50, 104]] = True
    counts = np.bincount(load("random").act(observations, masks))
    assert counts[[0, 50, 104]] == pytest.approx(10_000, abs=350)


@pytest.mark.parametrize("name", ["random", *STEADY])
def test_a_wrong_batch_is_refused(make, name):
    agent = make(name, "trigon")
    observations, masks = met_in_play("trigon", agent.mode, steps=1)
    with pytest.raises(ValueError, match="one row a game"):
        agent.act(observations[0], masks[0])
    with pytest.raises(ValueError, match=r"masks for trigon need the shape \(12, 105\)"):
        agent.act(observations, masks[:, :-1])
    with pytest.raises(ValueError, match="mask 0 allows no action"):
        agent.act(observations, masks * 0)
    if name != "random":  # It alone never reads them.
        with pytest.raises(ValueError, match="observation"):
            agent.act(observations * 0, masks)


@pytest.mark.parametrize("game", SPREAD)
def test_in_full_mode_an_agent_wins_the_same_deals(game):
    rules, deals, agent = get_rules(game), Deals(0, 150), load("heuristic", game)
    direct = play_deals(agent, "direct", rules, deals)
    full = play_deals(InOtherMode(agent, rules), "full", rules, deals)
    assert not full.illegal.any()
    # Each draw is a step here, so a long game may reach the limit.
    finished = ~full.cut_off
    assert finished.mean() > 0.95
    assert np.array_equal(full.won[finished], direct.won[finished])
    assert np.array_equal(full.banked[finished], direct.banked[finished])


@kernel(entry=True, allocates=True)
def _play_all_out(positions, first_moves, values):
    scratch = np.empty(MAX_MOVES, np.int64)
    for row in range(len(positions)):
        values[row] = play_out(positions[row], first_moves[row], scratch)


@pytest.mark.parametrize("game", SPREAD)
def test_a_playout_wins_when_the_heuristic_does(game):
    few_choices = get_rules(game).trigon_like and get_rules(game).fill_from_right
    deals, agent = Deals(0, 20_000 if few_choices else 400), load("heuristic", game)
    envs = TrigonVectorEnv(deals.count, game, mode="decisions")
    observations, info = envs.reset(options=deals.reset_options())
    rows = info["action_mask"].sum(axis=1) > 1
    values = np.zeros(rows.sum())
    first_moves = agent.act(observations, info["action_mask"])[rows]
    _play_all_out(envs.in_play.true_positions[rows].copy(), first_moves, values)
    won = play_deals(agent, "heuristic", get_rules(game), deals).won[rows]
    assert len(won) > 20, "too few deals begin with a choice"
    assert np.array_equal(values == 1, won)


class _Fickle:
    """Wants the last stock card that the mask offers in the order of drawing from here."""

    def __init__(self, mode):
        self.mode, self.games = mode, set()

    def act(self, observations, masks, games):
        self.games.update(games.tolist())
        views = observation_views(observations)
        places = (views.stock[:, :, None] == np.arange(52)).argmax(axis=1)
        ahead = (places + 1 - views.waste_size[:, None].astype(int)) % 25
        liking = np.tile(ahead * (views.cards.reshape(-1, 52) == 1), masks.shape[1] // 52)
        return ((np.hstack([np.zeros((len(masks), 1)), liking]) + 1) * masks).argmax(axis=1)


@pytest.mark.parametrize("game", ["klondike_draw3", "klondike_draw3,returns=true", "chinaman"])
def test_in_full_mode_a_choice_of_useful_mode_stands_until_it_is_played(game):
    rules, deals, agent = get_rules(game), Deals(0, 60), _Fickle("useful")
    direct = play_deals(_Fickle("useful"), "direct", rules, deals)
    full = play_deals(InOtherMode(agent, rules), "full", rules, deals)
    assert not (full.illegal | full.cut_off).any()
    assert np.array_equal(full.banked, direct.banked)
    assert 1 < len(agent.games) <= deals.count
