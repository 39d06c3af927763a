"""Shared actions, the plane of rules, lists of games, and the tasks that are made of them."""

import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

from tests.env.playing import (
    SPREAD,
    legal_names,
    mixes,
    play_randomly,
    play_together,
    random_action,
    random_actions,
    same,
)
from trigon_env import (
    TASKS,
    GameRecord,
    Positions,
    Rules,
    TrigonEnv,
    TrigonVectorEnv,
    deal_layout,
    planes,
)
from trigon_env.envs.options import MODES, SPLITS
from trigon_env.rules import get_rules

GAMES = ["trigon", "klondike_draw3,returns=true", Rules(build="any", spaces="any", passes=2)]
SHARED = {"actions": "shared", "observation": "planes_and_rules"}


@pytest.mark.parametrize("name", SPREAD)
def test_shared_actions_are_the_same_moves_under_numbers_that_never_change(name):
    own, shared, rng = TrigonEnv(name), TrigonEnv(name, actions="shared"), random.Random(name)
    assert [shared.action_name(n) for n in (0, 1, 53, 105, 157, 209, 261, 312)] == [
        *("draw", "AC>F", "AC>2C", "AC>2D", "AC>2H", "AC>2S", "AC>_", "KS>_")
    ]
    _, info = own.reset(seed=0)
    mask = shared.reset(seed=0)[1]["action_mask"]
    for _ in range(80):
        assert legal_names(shared, mask) == legal_names(own, info["action_mask"])
        assert shared.step(random_action(rng, 1 - mask))[4]["illegal"]
        action = random_action(rng, mask)
        *outcome, info = own.step(own.parse_action(shared.action_name(action)))
        *shared_outcome, shared_info = shared.step(action)
        assert same(outcome, shared_outcome)
        mask = shared_info["action_mask"]
        if outcome[2]:
            break
    assert shared.moves() == own.moves()
    assert shared.save_position() == own.save_position()


def test_the_last_plane_tells_every_mix_from_every_other():
    games = [*mixes(draws=(1, 2, 3, 4), passes=(None, 1, 2, 3)), Rules(visibility="known")]
    games += mixes(builds=["colour"], returns=True)
    envs = TrigonVectorEnv(len(games), games, **SHARED)
    observations, _ = envs.reset(seed=0, options={"game": range(len(games))})
    assert len({plane.tobytes() for plane in observations[:, 15]}) == len(games)
    assert envs.observation_space.contains(observations)
    compact = envs.in_play.observations()
    for row in range(0, len(games), 25):
        assert same(observations[row, :15], planes(compact[row], games[row]))
        assert same(observations[row], planes(compact[row], games[row], with_rules=True))


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
@pytest.mark.parametrize("mode", MODES)
def test_a_list_of_games_plays_alike_compiled_and_one_by_one(mode, autoreset):
    keywords = {"game": GAMES, "mode": mode, "max_episode_steps": 30, **SHARED}
    compiled = gym.make_vec("Trigon-v0", 4, autoreset_mode=autoreset, **keywords)
    plain = gym.make_vec("Trigon-v0", 4, "sync", {"autoreset_mode": autoreset}, **keywords)
    assert same(compiled.reset(seed=[1, 2, 3, 4]), plain.reset(seed=[1, 2, 3, 4]))
    met = set()
    for ours, theirs in play_together([compiled, plain], compiled.action_masks(), 100):
        assert same(ours, theirs)
        met |= set(ours[4]["game"].tolist())
    assert met == {0, 1, 2}


@pytest.mark.parametrize("number", range(len(GAMES)))
def test_a_game_of_a_list_is_that_game(number):
    listed, alone = (TrigonEnv(game, mode="useful", **SHARED) for game in (GAMES, GAMES[number]))
    observation, info = listed.reset(options={"deal": 7, "game": number})
    assert info.pop("game") == number and listed.rules == alone.rules
    assert same((observation, info), alone.reset(options={"deal": 7}))
    for outcomes in zip(
        *(play_randomly(env, random.Random(0), 9) for env in (listed, alone)), strict=True
    ):
        assert same(outcomes[0][:4], outcomes[1][:4])
    assert GameRecord.from_env(listed) == GameRecord.from_env(alone)
    assert listed.positions().rules == alone.rules

    for take_up in (
        lambda: listed.restore_position(alone.save_position()),
        lambda: listed.reset(options={"positions": alone.positions()}),
    ):
        listed.reset(options={"game": (number + 1) % len(GAMES)})
        observation, info = take_up()
        assert info["game"] == number and same(observation, outcomes[1][0])


def test_a_deal_always_has_the_same_game_and_a_layout_any():
    envs = TrigonVectorEnv(30, GAMES, **SHARED)
    assert envs.reset(options={"deal": range(30)})[1]["game"].tolist() == [0, 1, 2] * 10
    assert envs.get_attr("rules")[:3] == tuple(map(get_rules, GAMES)) == envs.mixes
    assert set(envs.reset(seed=0, options={"layout": deal_layout(0)})[1]["game"]) == {0, 1, 2}


def test_a_batch_of_several_games_is_copied_stepped_and_solved():
    envs = TrigonVectorEnv(9, GAMES, mode="useful", **SHARED)
    envs.reset(options={"deal": range(9)})
    batch = envs.positions()
    alone = [TrigonEnv(game, mode="useful") for game in GAMES * 3]
    for deal, env in enumerate(alone):
        env.reset(options={"deal": deal})
    assert batch.solve(2000).tolist() == [env.positions().solve(2000)[0] for env in alone]
    copy, restored = (
        pickle.loads(pickle.dumps(envs)),
        TrigonVectorEnv(9, GAMES, mode="useful", **SHARED),
    )
    restored.reset(seed=1)
    restored.in_play.restore(envs.in_play.to_arrays())
    actions = random_actions(np.random.default_rng(0), batch.masks())
    batch.step(actions)
    outcome = envs.step(actions)
    assert same(outcome, copy.step(actions)) and same(outcome, restored.step(actions))
    assert same(batch.observations(), outcome[0])
    first = Positions.from_observations(outcome[0][1:2], GAMES[1], "useful", actions="shared")
    assert same(first.masks(), batch[1].masks())


@pytest.mark.parametrize(
    ("keywords", "options", "message"),
    [
        ({"game": GAMES}, None, "needs actions='shared'"),
        ({"game": [], **SHARED}, None, "at least one"),
        ({"game": ["trigon", "klondyke"], **SHARED}, None, "did you mean 'klondike'"),
        ({"game": GAMES, "winnable_only": True, **SHARED}, None, "needs one game"),
        ({"game": "Patience/Klondyke-v0"}, None, "did you mean 'Patience/Klondike-v0'"),
        ({"game": TASKS[:2]}, None, "differ in mode"),
        ({"actions": "all"}, None, "choose from own, shared"),
        ({"game": GAMES, **SHARED}, {"game": 3}, "game must be from 0 to 2"),
    ],
)
@pytest.mark.parametrize("kind", [TrigonEnv, TrigonVectorEnv])
def test_what_cannot_be_is_refused(kind, keywords, options, message):
    with pytest.raises(ValueError, match=message):
        kind(**keywords).reset(options=options)


@pytest.mark.parametrize("task", TASKS)
def test_a_task_needs_no_keyword_and_has_the_common_spaces(task):
    env, envs = gym.make(task), gym.make_vec(task, 2)
    assert (
        env.observation_space == envs.single_observation_space == gym.spaces.Box(0, 1, (16, 4, 13))
    )
    assert env.action_space == envs.single_action_space == gym.spaces.Discrete(313)
    assert env.spec.max_episode_steps is None
    check_env(gym.make(EnvSpec.from_json(env.spec.to_json())).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("task", TASKS)
def test_a_task_is_a_game_with_its_own_keywords(task):
    made, given = gym.make_vec(task, 3), TrigonVectorEnv(3, f"trigon_env:{task}")
    assert same(made.reset(seed=0), given.reset(seed=0))
    assert all(same(*both) for both in play_together([made, given], made.action_masks(), 60))
    assert same(TrigonEnv(task).reset(seed=0), gym.make(task).reset(seed=0))
    assert TrigonEnv(task, mode="full").mode == "full"
    compact = given.in_play.observations()
    if len(given.mixes) == 1:
        assert same(planes(compact, task), given.in_play.shown())
    else:
        with pytest.raises(ValueError, match="Mixes-v0 is several games"):
            planes(compact, task)


def test_mixes_is_scored_on_rules_that_it_never_trains_on():
    train, validation, test = (
        set(gym.make("Patience/Mixes-v0", split=split).unwrapped.mixes) for split in SPLITS
    )
    assert (len(train), len(test), len(train | test), validation) == (37, 11, 48, train)
    held_out = ["klondike,draw=2,passes=2", "thumb_and_pouch,draw=3", "klondike,spaces=any,draw=2"]
    assert set(map(get_rules, held_out)) <= test


@pytest.mark.parametrize("kind", [TrigonEnv, TrigonVectorEnv])
def test_a_list_of_deals_outside_the_split_is_refused(kind):
    with pytest.raises(ValueError, match=r"200 outside split='train'.*Deal 0 is a test deal"):
        kind(deals=range(200))
    env = kind(deals=[7], split="test")
    with pytest.raises(ValueError, match=r"1 outside split='test'.*is in no split"):
        env.set_deals([8, 2**50])
    assert env.reset()[1]["deal"] == 7
    kind().set_deals([SPLITS["train"][0], SPLITS["train"][-1]])


def test_an_attribute_set_through_one_game_stays_with_it():
    envs = TrigonVectorEnv(2)
    assert envs.each_game.get("set_wrapper_attr", 1)("level", 3)
    assert envs.call("has_wrapper_attr", "level") == (False, True)
    with pytest.raises(AttributeError, match="all the games share it"):
        envs.call("set_wrapper_attr", "render_mode", "ansi")
