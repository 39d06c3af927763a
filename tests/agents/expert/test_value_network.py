"""The value network: its kernels against torch, and what its inputs may depend on."""

import zlib

import numpy as np
import pytest

from tests.env.playing import SPREAD, random_actions
from trigon_agents.expert.afterstates import make_afterstate
from trigon_agents.expert.features import KINDS, MOST_FACTS, ROWS, descriptions_of
from trigon_agents.expert.gradients import Examples
from trigon_agents.expert.luck import NO_TURN, PLACES, find_turning
from trigon_agents.expert.value import log_odds, value_of
from trigon_env import TrigonVectorEnv, deal_layout
from trigon_env.engine.knowledge import reshuffle
from trigon_env.jit.compiler import kernel
from trigon_env.jit.lanes import FIXED_STEP
from trigon_env.rules import get_rules

torch = pytest.importorskip("torch")

from trigon_agents.policies.policy_file import NetworkSettings  # noqa: E402
from trigon_agents.policies.value_network import ValueNetwork  # noqa: E402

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


@kernel(entry=True)
def write_turning(afterstates, turning):
    for row in range(len(afterstates)):
        find_turning(afterstates[row], turning[row])


def turning_in(afterstates):
    turning = np.empty((len(afterstates), PLACES), np.int64)
    write_turning(afterstates, turning)
    return turning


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


def network_for(game, width=32, told=False):
    torch.manual_seed(0)
    rules = get_rules(game)
    return ValueNetwork(rules, NetworkSettings(kind="value", width=width), [rules] * told)


def round_table(network):
    network.table.data = (network.table.data / FIXED_STEP).round() * FIXED_STEP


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


@pytest.mark.parametrize(
    ("game", "width", "told"),
    [
        ("klondike_draw3", 64, False),
        ("thumb_and_pouch", 32, False),
        ("chinaman,build=any,returns=true", 32, True),
    ],
)
def test_the_kernels_give_torchs_values_and_gradients(game, width, told):
    network, afterstates = network_for(game, width, told), afterstates_of(game)
    played = np.empty(len(afterstates))
    write_log_odds(afterstates, value_of(network.arrays()), played)
    assert played == pytest.approx(network(afterstates).detach().numpy(), abs=1e-5)

    round_table(network)
    targets = np.random.default_rng(0).random(len(afterstates), np.float32)
    examples = Examples(afterstates, targets, turning_in(afterstates))
    luck = torch.randn(PLACES, width, requires_grad=True)
    by_kernel = network.gradients(examples, luck, 0.5)
    assert min(by_kernel[0].abs().max(), by_kernel[-2].abs().max()) > 0.001
    by_torch = network.gradients_by_torch(examples, luck, 0.5)
    torch.testing.assert_close(by_kernel, by_torch, atol=1e-4, rtol=1e-3, check_dtype=False)


@pytest.mark.parametrize("width", [32, 64])
def test_a_rounded_table_gives_the_very_same_values_in_fixed_numbers(width):
    network, afterstates = network_for("klondike", width), afterstates_of("klondike")
    assert value_of(network.arrays()).table.dtype == np.float32
    round_table(network)
    fixed = value_of(network.arrays())
    assert fixed.table.dtype == np.int16
    odds = np.empty((2, len(afterstates)))
    write_log_odds(afterstates, fixed, odds[0])
    write_log_odds(afterstates, fixed._replace(table=network.arrays()["table"]), odds[1])
    assert odds[0].tolist() == odds[1].tolist()


@pytest.mark.parametrize("game", ["klondike", "chinaman", "chinaman,draw=2,visibility=known"])
def test_every_unseen_card_turns_as_often_so_luck_is_nothing_on_average(game):
    afterstates = afterstates_of(game, steps=12)
    unseen = descriptions_of(afterstates)["subjects"][:, -1:]
    turnings = np.array([turning_in(afterstates_of(game, seed, 12)) for seed in range(40)])
    turns = turnings != NO_TURN
    assert (turns == turns[0]).all()
    assert turns.any() == ("known" not in game)
    shares = ((turnings + 0.5) / np.maximum(unseen, 1))[turns]
    counts = np.histogram(shares, 2, (0, 1))[0]
    assert counts.sum() == len(shares)
    assert counts[0] == pytest.approx(counts[1], rel=0.2)


def test_small_errors_count_in_full_on_average():
    network, afterstates = network_for("klondike"), afterstates_of("klondike")
    errors = np.random.default_rng(0).uniform(0, 0.03, len(afterstates)).astype(np.float32)
    targets = network(afterstates).sigmoid().detach().numpy() - errors
    examples, luck = (
        Examples(afterstates, targets, turning_in(afterstates)),
        torch.zeros(PLACES, 32),
    )
    whole, sampled = (network.gradients(examples, luck, 1.0, small)[0] for small in (0.0, 0.04))
    assert 0.001 < (sampled - whole).norm() / whole.norm() < 0.25


def test_it_runs_wholly_on_the_device_of_its_weights():
    afterstates = afterstates_of("klondike", steps=2)
    values = network_for("klondike").to("meta")(afterstates)
    assert (values.device.type, values.shape) == ("meta", (len(afterstates),))


@pytest.mark.parametrize("game", FROZEN)
def test_the_facts_that_stored_networks_were_trained_on_never_change(game):
    facts = [facts_of(each) for each in descriptions_of(afterstates_of(game))]
    assert zlib.crc32(repr(facts).encode()) == FROZEN[game]
