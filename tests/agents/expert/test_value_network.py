"""The value network: its kernels against torch, and what its inputs may depend on."""

import zlib

import numpy as np
import pytest

from tests.env.playing import SPREAD, random_actions
from trigon_agents.expert.afterstates import make_afterstate
from trigon_agents.expert.features import KINDS, MOST_FACTS, ROWS, descriptions_of
from trigon_agents.expert.value import log_odds, value_of
from trigon_env import TrigonVectorEnv, deal_layout
from trigon_env.engine.knowledge import reshuffle
from trigon_env.jit.compiler import kernel
from trigon_env.rules import get_rules

torch = pytest.importorskip("torch")

from trigon_agents.policies.policy_file import NetworkSettings  # noqa: E402
from trigon_agents.policies.value_network import ValueNetwork, sums_by_torch  # noqa: E402

pytestmark = pytest.mark.slow

FROZEN = {
    "klondike": 3275296126,
    "klondike_draw3": 4114924934,
    "saratoga": 4046703363,
    "thumb_and_pouch": 1833303729,
    "chinaman": 2559695358,
    "trigon_left": 223132457,
    "klondike,build=any,returns=true,visibility=known": 3603854232,
}


@kernel(entry=True)
def write_afterstates(positions, moves, seed, afterstates):
    for row in range(len(positions)):
        reshuffle(positions[row], seed)
        make_afterstate(afterstates[row], positions[row], moves[row])


@kernel(entry=True)
def write_log_odds(positions, value, out):
    for row in range(len(positions)):
        out[row] = log_odds(positions[row], value)


def afterstates_of(game, seed=0, steps=25):
    """Those of random play, made from positions whose unseen cards `seed` has shuffled."""
    envs, generator = TrigonVectorEnv(8, game, mode="decisions"), np.random.default_rng(0)
    masks, positions, moves = envs.reset(seed=0)[1]["action_mask"], [], []
    for _ in range(steps):
        actions, going = random_actions(generator, masks), masks.sum(axis=1) > 1
        positions.append(envs.in_play.true_positions[going])
        moves.append(actions[going])
        masks = envs.step(actions)[4]["action_mask"]
    positions = np.concatenate(positions)
    afterstates = np.empty_like(positions)
    write_afterstates(positions, np.concatenate(moves), seed, afterstates)
    return afterstates


def facts_of(description):
    ends = description["subjects"].cumsum()
    return [
        description["rows"][end - count : end, :facts].tolist()
        for end, count, facts in zip(
            ends, description["subjects"], description["facts"], strict=True
        )
    ]


def network_for(game, width=32):
    torch.manual_seed(0)
    return ValueNetwork(get_rules(game), NetworkSettings(kind="value", width=width))


@pytest.mark.parametrize("game", SPREAD)
def test_facts_stay_in_their_rows_and_owe_nothing_to_the_card_about_to_turn(game):
    first, second = (descriptions_of(afterstates_of(game, seed)) for seed in (1, 2))
    assert (first["facts"] <= MOST_FACTS).all()
    for description, other in zip(first, second, strict=True):
        facts = facts_of(description)
        assert facts == facts_of(other)
        for kind, rows in enumerate(facts):
            assert (np.array(rows, int) * KINDS // ROWS == kind).all()


def test_swapping_the_colours_changes_no_value():
    swapped = str.maketrans("CDHS", "DCSH")
    layout = deal_layout(5)
    other = {
        "columns": [[card.translate(swapped) for card in pile] for pile in layout["columns"]],
        "stock": [card.translate(swapped) for card in layout["stock"]],
    }
    envs = TrigonVectorEnv(3, "saratoga")
    envs.reset(options={"layout": [layout, other, deal_layout(6)]})
    values = network_for("saratoga")(envs.in_play.true_positions.copy()).tolist()
    assert values[0] == pytest.approx(values[1], abs=1e-5)
    assert values[0] != pytest.approx(values[2], abs=1e-5)


@pytest.mark.parametrize(("game", "width"), [("klondike_draw3", 64), ("thumb_and_pouch", 32)])
def test_the_kernels_give_torchs_values_and_gradients(game, width):
    network, afterstates = network_for(game, width), afterstates_of(game)
    by_kernel = network(afterstates)
    by_torch = network.log_odds(sums_by_torch(descriptions_of(afterstates), network.table))
    torch.testing.assert_close(by_kernel, by_torch)
    weights = torch.randn(len(afterstates))
    gradients = [
        torch.autograd.grad(each @ weights, network.table)[0] for each in (by_kernel, by_torch)
    ]
    assert gradients[0].abs().max() > 0.001
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)

    played = np.empty(len(afterstates))
    value = value_of({name: each.numpy() for name, each in network.state_dict().items()})
    write_log_odds(afterstates, value, played)
    assert played == pytest.approx(by_kernel.detach().numpy(), abs=1e-5)


def test_it_runs_wholly_on_the_device_of_its_weights():
    afterstates = afterstates_of("klondike", steps=2)
    values = network_for("klondike").to("meta")(afterstates)
    assert (values.device.type, values.shape) == ("meta", (len(afterstates),))


@pytest.mark.parametrize("game", FROZEN)
def test_the_facts_that_stored_networks_were_trained_on_never_change(game):
    facts = [facts_of(each) for each in descriptions_of(afterstates_of(game))]
    assert zlib.crc32(repr(facts).encode()) == FROZEN[game]
