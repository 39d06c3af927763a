"""The planes: what each holds, that they hold all that is known, and that they hold no more."""

from itertools import product

import gymnasium as gym
import numpy as np
import pytest

from tests.env.plain_game import PACK
from tests.env.playing import MODES, SPREAD, observation_of, play_together, position, same
from trigon_env import TASKS, Positions, TrigonEnv, TrigonVectorEnv, planes
from trigon_env.observations.compact import positions_from
from trigon_env.observations.planes import SHAPE, SHARES_OF_BYTES, planes_of
from trigon_env.observations.reading import positions_from_planes


def test_each_plane_holds_what_the_docs_say():
    columns = ["KH QS", "", "KS QD / QH JS", "KC"]
    game = position("chinaman", columns, stock="JD TD 9D KD", waste="QC JC")
    values = planes(observation_of(game), game.rules).reshape(-1, 52)

    def cards(text, value=1):
        return dict.fromkeys(text.split(), value)

    expected = [
        cards("KS QD"),
        cards("QC JC JD TD 9D KD"),
        dict.fromkeys(game.banked, 1),
        {card: place / 24 for place, card in enumerate(game.waste + game.stock, 1)},
        cards("JC JD 9D KD"),
        cards("JC 9D KD"),
        cards("KH QS QH JS KC"),
        cards("QS JS KC JC"),
        cards("QH"),
        cards("KH KC"),
        cards("QH JS", 2 / 6),
        cards("JC 9D QH JS"),
        cards("KH QS", 1 / 7) | cards("QH JS", 3 / 7) | cards("KC", 4 / 7),
        cards("KH QH", 1 / 18),
    ]
    for plane, wanted in zip(values[:-1], expected, strict=True):
        assert plane.tolist() == pytest.approx([wanted.get(card, 0) for card in PACK])
    counts = [0, 0, 2 / 6, 0, 0, 0, 0, 6 / 24, 0, 2 / 24, 1, 0, 0]
    assert values[-1].tolist() == pytest.approx(counts * 4)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", SPREAD)
def test_the_planes_follow_the_observation_and_give_the_position_back(game, mode):
    keywords = {"mode": mode, "autoreset_mode": "SameStep", "max_episode_steps": 70}
    envs = [
        TrigonVectorEnv(6, game, observation=kind, **keywords) for kind in ("compact", "planes")
    ]
    steps = [[env.reset(seed=0) for env in envs]]
    steps += play_together(envs, envs[0].action_masks(), 75)
    compact, shown = (np.concatenate([step[kind][0] for step in steps]) for kind in (0, 1))
    assert shown.dtype == np.float32 and 0 <= shown.min() <= shown.max() <= 1
    assert same(planes(compact, game), shown)
    rules = envs[0].rules
    assert same(positions_from_planes(shown, rules), positions_from(compact, rules))
    ends = [(ours[-1], theirs[-1]) for ours, theirs in steps if "final_obs" in ours[-1]]
    assert ends
    for ours, theirs in ends:
        ended = ours["_final_obs"]
        assert same(planes([*ours["final_obs"][ended]], game), [*theirs["final_obs"][ended]])


@pytest.mark.parametrize("game", SPREAD)
def test_unseen_cards_never_change_the_planes(game):
    env = TrigonEnv(game, observation="planes")
    shown, info = env.reset(seed=0)
    for seed in range(12):
        assert shown in env.observation_space
        env.reshuffle_unseen(seed)
        assert same(planes_of(env.in_play.true_positions)[0], shown)
        shown, _, over, _, info = env.step(np.flatnonzero(info["action_mask"])[-1])
        if over:
            break


def test_planes_keep_the_batch_dimensions_and_refuse_what_is_no_observation():
    observation = gym.make("Klondike-v0").reset(seed=0)[0]
    for batch in ((), (0,), (3,), (2, 3)):
        given = np.broadcast_to(observation, batch + observation.shape)
        assert planes(given, "klondike").shape == batch + SHAPE
    with pytest.raises(ValueError, match="226 values"):
        planes(observation[:-1], "klondike")
    with pytest.raises(ValueError, match="no saratoga position"):
        planes(observation, "saratoga")
    with pytest.raises(ValueError, match="did you mean 'planes'"):
        gym.make("Klondike-v0", observation="plane")


def test_damaged_planes_are_refused():
    env, generator = TrigonEnv("klondike", observation="planes"), np.random.default_rng(0)
    shown = env.reset(seed=0)[0]
    for index in generator.choice(shown.size, 200):
        damaged = shown[None].copy()
        damaged.flat[index] = 0 if damaged.flat[index] else generator.choice([0.5, 1, -1, np.nan])
        with pytest.raises(ValueError, match=r"no klondike position|from 0 to 1"):
            positions_from_planes(damaged, env.rules)


@pytest.mark.parametrize("game", [*TASKS, "klondike,draw=5,passes=4,visibility=known"])
def test_bytes_are_the_planes_rounded_and_lose_nothing(game):
    keywords = {"mode": "useful", "observation": "planes_and_rules", "autoreset_mode": "SameStep"}
    envs = [TrigonVectorEnv(6, game, dtype=dtype, **keywords) for dtype in ("float32", np.uint8)]
    steps = [[env.reset(seed=0) for env in envs]]
    steps += play_together(envs, envs[0].action_masks(), 80)
    shown = [[step[kind][0] for step in steps] for kind in (0, 1)]
    for kind, step in product((0, 1), steps):
        shown[kind] += [end[None] for end in step[kind][-1].get("final_obs", []) if end is not None]
    floats, as_bytes = map(np.concatenate, shown)
    assert len(floats) > 6 * len(steps)
    assert same(as_bytes, np.round(255 * floats).astype(np.uint8)) and as_bytes.dtype == np.uint8
    assert same(SHARES_OF_BYTES[as_bytes], floats)
    assert envs[1].single_observation_space == gym.spaces.Box(0, 255, (16, 4, 13), np.uint8)
    for given in (as_bytes, as_bytes.astype(np.float32)):
        batch = Positions.from_observations(given, game, "useful")
        assert same(batch.observations(), as_bytes)
        assert same(batch.observations(dtype="float32"), floats)
    assert same(batch.afterstates()[0], np.round(255 * batch.afterstates(dtype="float32")[0]))


def test_one_game_shows_and_takes_up_bytes():
    env, compact = TrigonEnv("klondike", observation="planes", dtype="uint8"), TrigonEnv("klondike")
    env.reset(seed=0), compact.reset(seed=0)
    shown = env.step(0)[0]
    assert shown in env.observation_space
    assert same(shown, planes(compact.step(0)[0], "klondike", dtype="uint8"))
    assert same(env.restore_observation(shown)[0], shown)


def test_a_dtype_that_cannot_be_given_is_refused():
    with pytest.raises(ValueError, match="choose from float32, uint8"):
        gym.make(TASKS[0], dtype=np.float16)
    with pytest.raises(ValueError, match="compact observations are uint8"):
        gym.make("Trigon-v0", dtype="float32")
