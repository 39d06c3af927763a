"""Policy files, and what a network is shown."""

import json
from types import FunctionType

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.agents.positions import met_in_play, untrained_policy
from tests.env.playing import MODES, SPREAD
from tests.optional import require
from trigon_agents import load
from trigon_agents.evaluation.loop import play_deals
from trigon_agents.other_modes import InOtherMode
from trigon_agents.policies import move_features as features
from trigon_agents.policies.policy_file import METADATA_KEY
from trigon_agents.results.deals import Deals
from trigon_env import Positions
from trigon_env.engine.knowledge import list_unseen
from trigon_env.engine.streams import shuffle
from trigon_env.observations.compact import positions_from
from trigon_env.rules import get_rules


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    require("torch", "safetensors")
    return untrained_policy(tmp_path_factory.mktemp("policy") / "policy.safetensors")


@pytest.fixture(scope="module")
def describe_with_other_cards():
    """The features come from playing each move on a made-up deck; this copy makes up another."""

    @numba.njit
    def list_shuffled(position, cards):
        count = list_unseen(position, cards)
        shuffle(cards, count, 1)
        return count

    original = features._describe_all.py_func
    names = original.__globals__ | {"list_unseen": list_shuffled}
    return numba.njit(FunctionType(original.__code__, names))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", SPREAD)
def test_move_features_do_not_depend_on_unseen_cards(
    describe_with_other_cards, monkeypatch, game, mode
):
    observations, masks = met_in_play(game, mode, games=60, steps=80)
    rows, actions = np.nonzero(masks * (masks.sum(axis=1, keepdims=True) > 1))
    positions = positions_from(observations, get_rules(game))
    others = positions.copy()
    expected = features.move_features(positions, rows, actions)
    monkeypatch.setattr(features, "_describe_all", describe_with_other_cards)
    changed = features.move_features(others, rows, actions) != expected
    assert np.flatnonzero(changed.any(axis=0)).tolist() == []
    if get_rules(game).visibility == "hidden":
        assert not np.array_equal(others["deck"], positions["deck"])


def described_as(policy, path, change):
    import safetensors.numpy

    with safetensors.safe_open(policy, "numpy") as file:
        described = json.loads(file.metadata()[METADATA_KEY])
    text = change if isinstance(change, str) else json.dumps(described | change)
    safetensors.numpy.save_file(safetensors.numpy.load_file(policy), path, {METADATA_KEY: text})
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "is from a newer trigon-env"),
        ({"format": "one"}, "is damaged"),
        ({"mode": "half"}, "is damaged.*mode: "),
        ({"game": "spider"}, "is damaged.*unknown game"),
        ({"network": {"width": 9}}, "is damaged"),
        ({"network": {"width": 10**9}}, "is damaged.*network.width"),
        ({"checksum": 1}, "is damaged.*checksum"),
        pytest.param("[" * 100_000, "is damaged", id="deep"),
        ("[]", "is damaged"),
    ],
)
def test_a_wrong_description_is_named_with_the_file(policy, tmp_path, change, cause):
    with pytest.raises(ValueError, match=f"odd {cause}"):
        load(described_as(policy, tmp_path / "odd", change))


@pytest.mark.slow
@given(st.data())
def test_a_damaged_policy_is_refused_or_plays_as_before(policy, data):
    whole, damaged = policy.read_bytes(), policy.with_name("damaged")
    start = data.draw(st.integers(0, 1000) | st.integers(0, len(whole) - 1))
    rest = data.draw(st.sampled_from([b"", whole[start + 1 :]]))
    damaged.write_bytes(whole[:start] + data.draw(st.binary(min_size=1, max_size=1)) + rest)
    met = met_in_play("trigon", "decisions", steps=1)
    try:
        agent = load(damaged)
    except ValueError as error:
        assert str(damaged) in str(error)
    else:
        assert np.array_equal(agent.act(*met), load(policy).act(*met))


@pytest.mark.slow
def test_a_pickle_is_not_opened(policy, tmp_path):
    import torch

    torch.save({"weights": torch.zeros(3)}, tmp_path / "policy.pt")
    with pytest.raises(ValueError, match="is not a trigon-env policy"):
        load(tmp_path / "policy.pt")


@pytest.mark.slow
def test_another_game_is_refused(policy):
    with pytest.raises(ValueError, match="was made for trigon, not trigon_left"):
        load(policy, "trigon_left")


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "other"), [("full", "decisions"), ("decisions", "full")])
def test_another_mode_is_refused(policy, tmp_path, mode, other):
    agent = load(untrained_policy(tmp_path / "policy", mode=mode))
    with pytest.raises(ValueError, match=f"made for {mode} mode"):
        agent.act(*met_in_play("trigon", other))


@pytest.mark.slow
def test_loading_and_playing_leave_torch_as_it_was(policy):
    import torch

    state, threads = torch.get_rng_state(), torch.get_num_threads()
    load(policy).act(*met_in_play("trigon", "decisions"))
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


@pytest.mark.slow
def test_a_sampling_policy_follows_its_seed_and_the_masks(tmp_path):
    path = untrained_policy(tmp_path / "policy", "klondike", "full", samples=True)
    observations, masks = met_in_play("klondike", "full")
    first, again, other = (
        load(path, "klondike", seed).act(observations, masks) for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()
    assert masks[range(len(masks)), other].all()


@pytest.mark.slow
@pytest.mark.parametrize("game", ["trigon", "klondike_draw3"])
def test_a_policy_plays_the_known_variant_as_it_plays_its_own_game(tmp_path, game):
    path, known = untrained_policy(tmp_path / "policy", game), f"{game},visibility=known"
    hidden, shown = (met_in_play(each, "decisions") for each in (game, known))
    before = shown[0].copy()
    assert np.array_equal(load(path, known).act(*shown), load(path, game).act(*hidden))
    assert np.array_equal(shown[0], before)
    assert not np.array_equal(shown[0], hidden[0])


@pytest.mark.parametrize("game", ["trigon", "klondike_draw3"])
def test_the_moves_ahead_are_those_that_drawing_really_offers(game):
    observations, masks = met_in_play(game, "full", games=6, steps=120, every=10)
    positions = positions_from(observations, get_rules(game))
    rows, actions, first_steps = features.moves_ahead(positions, masks != 0)
    first_actions = np.nonzero(masks)[1][first_steps]
    assert np.array_equal(np.nonzero(masks)[0][first_steps], rows)
    assert np.array_equal(first_actions, np.where(masks[rows, actions], actions, 0))

    listed, offered = np.zeros_like(masks, bool), masks != 0
    listed[rows, actions] = True
    known = np.flatnonzero((positions["unseen_stock"] == 0) & (masks[:, 0] != 0))
    drawn = Positions.from_observations(observations[known], game, "full")
    for _ in range(50):
        offered[known] |= drawn.masks() != 0
        drawn.step(np.zeros(len(known), int))
    assert np.array_equal(listed[known], offered[known])
    assert listed[known].sum() > masks[known].sum() + 10


class _Idler:
    mode = "onward"

    def act(self, observations, masks):
        return masks.argmax(axis=1)


def test_an_onward_agent_keeps_its_limit_on_idle_passes_in_full_mode():
    rules, deals = get_rules("trigon"), Deals(0, 40)
    direct = play_deals(_Idler(), "direct", rules, deals)
    full = play_deals(InOtherMode(_Idler(), rules), "full", rules, deals)
    finished = ~full.cut_off  # Each draw is a step here, so a long game may reach the limit.
    assert finished.sum() > 20
    assert np.array_equal(full.moves[finished], direct.moves[finished])


def test_the_heuristic_wins_the_same_deals_of_trigon_in_onward_mode():
    rules, deals, agent = get_rules("trigon"), Deals(0, 300), load("heuristic")
    onward = play_deals(InOtherMode(agent, rules, "onward"), "onward", rules, deals)
    assert not (onward.illegal | onward.cut_off).any()
    assert np.array_equal(onward.won, play_deals(agent, "direct", rules, deals).won)
