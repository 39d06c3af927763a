"""A user's function, played through the user's own environment."""

import threading
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from tests.agents import users
from tests.agents.positions import met_in_play
from tests.agents.users import WithMemory, played_by_hand, scoring_policy
from tests.optional import require
from trigon_agents import evaluate, from_policy, playouts, score
from trigon_agents.results.deals import Deals
from trigon_env import MaskInObservation, planes

GAME, ID, DEALS = "klondike_draw3", "KlondikeDraw3-v0", 20
KEYWORDS = {"mode": "useful", "observation": "planes"}


class ForcedMoves(gym.Wrapper):
    """Steps by itself where there is no choice."""

    def step(self, action):
        while True:
            *_, terminated, truncated, info = outcome = self.env.step(action)
            if terminated or truncated or info["action_mask"].sum() > 1:
                return outcome
            action = info["action_mask"].argmax()


def with_own_mask(env):
    """Its function refers to the environment, and a copy's must refer to the copy."""
    return wrappers.TransformObservation(
        env,
        lambda shown: shown * env.unwrapped.action_masks().sum(),
        gym.spaces.Box(0, 99, (15, 4, 13)),
    )


class LooksAhead(gym.ObservationWrapper):
    def observation(self, observation):
        game = self.unwrapped
        if game.action_masks().sum() > 1:
            saved = game.save_position()
            game.reshuffle_unseen(0)
            observation = observation + game.step(int(game.action_masks().argmax()))[0]
            game.restore_position(saved)
        return observation


class LooksAheadOnACopy(gym.ObservationWrapper):
    def observation(self, observation):
        game = deepcopy(self.unwrapped)
        return (
            game.step(game.action_masks().argmax())[0]
            if game.action_masks()[1:].any()
            else observation
        )


class Mirrored(gym.ActionWrapper):
    def action(self, action):
        return self.action_space.n - 1 - action

    def action_masks(self):
        return self.unwrapped.action_masks()[::-1]


class Forwarding(gym.Wrapper):
    def __getattr__(self, name):
        return getattr(self.env, name)

    def reset(self, **keywords):
        self.env.reset(**keywords)
        return self.env.reset(**keywords)


def with_the_board(env):
    env.unwrapped.render_mode = "ansi"
    return wrappers.TransformObservation(env, lambda shown: shown + len(env.render()) % 7, None)


WRAPPERS = {
    "looks ahead": LooksAhead,
    "looks ahead, for ten steps": lambda env: wrappers.TimeLimit(LooksAhead(env), 10),
    "looks ahead on a copy": LooksAheadOnACopy,
    "other actions": Mirrored,
    "forwards, and resets twice": Forwarding,
    "renders": with_the_board,
    "rescaled": lambda env: wrappers.RescaleObservation(env, np.float32(-1), np.float32(1)),
    "stacked": lambda env: wrappers.FrameStackObservation(env, 2),
    "with the mask": lambda env: MaskInObservation(env, "tianshou"),
    "forced moves": ForcedMoves,
    "own mask": with_own_mask,
    "ten steps": lambda env: wrappers.TimeLimit(env, 10),
}


def single_env(**keywords):
    return gym.make(ID, **KEYWORDS, **keywords)


def vector_env(count=6, **keywords):
    return gym.make_vec(ID, count, **KEYWORDS | keywords)


def banked_by(agent, count=DEALS):
    return users.banked_by(agent, agent.rules, Deals(0, count))


def by_hand(env, policy=scoring_policy):
    return played_by_hand(policy, env, range(DEALS))


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_it_plays_as_in_a_loop_by_hand(wrapper):
    def make():
        return WRAPPERS[wrapper](single_env())

    assert banked_by(from_policy(WithMemory(), SyncVectorEnv([make] * 3))) == by_hand(
        make(), WithMemory()
    )


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("vectorization", ["vector_entry_point", "sync"])
def test_every_kind_of_autoreset_gives_the_same_games_in_batches_of_one_shape(mode, vectorization):
    shapes, memory = set(), WithMemory()

    def policy(observations, masks, starts, positions):
        shapes.add((observations.shape, masks.shape, masks.dtype.name))
        assert np.array_equal(positions.observations(), observations)
        return memory(observations, masks, starts)

    resets = {"autoreset_mode": mode}
    keywords = {"vector_kwargs": resets} if vectorization == "sync" else resets
    envs = vector_env(vectorization_mode=vectorization, **keywords)
    expected = by_hand(single_env(), WithMemory())
    assert banked_by(from_policy(policy, envs)) == expected
    assert banked_by(from_policy(policy, wrappers.vector.DictInfoToList(envs))) == expected
    assert shapes == {((6, 15, 4, 13), (6, 157), "bool")}
    masked = MaskInObservation(wrappers.vector.DictInfoToList(envs), "tianshou")
    expected = by_hand(WRAPPERS["with the mask"](single_env()))
    assert banked_by(from_policy(scoring_policy, masked)) == expected


SEEN = []


def noted(observations):
    SEEN.append(observations)
    return observations


def test_the_users_closures_globals_and_classes_are_as_they_were():
    steps, count = [], 0

    class Counting(gym.vector.VectorWrapper):
        resets = []  # noqa: RUF012

        def reset(self, **keywords):
            self.resets.append(None)
            return super().reset(**keywords)

        def step(self, actions):
            nonlocal count
            count += 1
            steps.append(actions)
            return super().step(actions)

    envs = Counting(wrappers.vector.TransformObservation(vector_env(), noted))
    assert banked_by(from_policy(scoring_policy, envs)) == by_hand(single_env())
    assert (SEEN, steps, count, Counting.resets) == ([], [], 0, [])
    envs.step(envs.reset()[1]["action_mask"].argmax(axis=1))
    assert (len(SEEN), len(steps), count, len(Counting.resets)) == (2, 1, 1, 1)


def test_what_cannot_be_copied_is_refused_and_its_factory_plays():
    def make():
        env = ForcedMoves(single_env())
        env.lock = threading.Lock()
        return env

    with pytest.raises(ValueError, match=r"no true copy.*lock.*Give a factory"):
        from_policy(scoring_policy, make())
    assert banked_by(from_policy(scoring_policy, make)) == by_hand(make())


def test_a_factory_that_hands_out_the_users_own_environment_leaves_it_alone():
    (envs := vector_env()).reset(seed=0)
    before = envs.positions().observations()
    assert banked_by(from_policy(scoring_policy, lambda: envs)) == by_hand(single_env())
    assert np.array_equal(envs.positions().observations(), before) and not envs.closed


def test_a_wrapper_that_changes_the_cards_is_refused():
    class Reshuffling(gym.Wrapper):
        def step(self, action):
            self.unwrapped.reshuffle_unseen(1)
            return super().step(action)

    with pytest.raises(ValueError, match="mine has a wrapper that changes the game"):
        banked_by(from_policy(scoring_policy, Reshuffling(single_env())))


def test_a_wrapper_that_keeps_masked_actions_from_the_game_does_not_hang():
    class Swallowing(gym.Wrapper):
        def step(self, action):
            game = self.unwrapped
            if game.action_masks()[action]:
                return super().step(action)
            return game.positions().observations()[0], 0, False, False, {}

    agent = from_policy(lambda _, masks: masks.argmin(axis=1), Swallowing(single_env()))
    assert evaluate([agent], deals=2, solver_budget=0)["agents"][0]["cut_off_games"] == 2


def train(envs, info, steps):
    for _ in range(steps):
        shown, *_, info = envs.step(info["action_mask"].argmax(axis=1))
    return shown, info


def test_statistics_hold_still_and_training_goes_on_as_if_nothing_had_happened():
    envs, twin = (wrappers.vector.NormalizeObservation(vector_env()) for _ in range(2))
    info, twins_info = (train(each, each.reset(seed=1)[1], 30)[1] for each in (envs, twin))
    stats = deepcopy(envs.obs_rms)

    def normalized(shown, masks):
        return scoring_policy(np.float32((shown - stats.mean) / np.sqrt(stats.var + 1e-8)), masks)

    assert banked_by(from_policy(scoring_policy, envs)) == by_hand(single_env(), normalized)
    with pytest.raises(ValueError, match="mine raised ZeroDivisionError"):
        banked_by(from_policy(lambda *_: 1 / 0, envs))
    assert np.array_equal(train(envs, info, 90)[0], train(twin, twins_info, 90)[0])


@pytest.mark.slow
def test_environments_in_other_processes_need_a_factory():
    def make():
        return WRAPPERS["rescaled"](single_env())

    envs = AsyncVectorEnv([make] * 2)
    try:
        with pytest.raises(ValueError, match=r"in other processes.*Give a factory"):
            from_policy(scoring_policy, envs)
    finally:
        envs.close()
    agent = from_policy(scoring_policy, lambda: AsyncVectorEnv([make] * 2))
    assert banked_by(agent) == by_hand(make())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["TrigonVecEnv", "DummyVecEnv"])
def test_sb3s_wrappers_are_played_through_and_its_monitors_log_nothing(kind, tmp_path):
    require("sb3_contrib")
    from stable_baselines3.common import vec_env
    from stable_baselines3.common.monitor import Monitor

    from trigon_train import TrigonVecEnv

    makers = [lambda n=n: Monitor(single_env(), str(tmp_path / str(n))) for n in range(2)]
    inner = {
        "TrigonVecEnv": lambda: vec_env.VecMonitor(
            TrigonVecEnv(5, GAME, **KEYWORDS), str(tmp_path)
        ),
        "DummyVecEnv": lambda: vec_env.DummyVecEnv(makers),
    }[kind]()
    envs = vec_env.VecFrameStack(normalizer := vec_env.VecNormalize(inner), 2)
    envs.reset()
    logs, count = [file.read_text() for file in tmp_path.iterdir()], normalizer.obs_rms.count
    frames = wrappers.TransformObservation(single_env(), normalizer.normalize_obs, None)
    stacked = wrappers.FrameStackObservation(frames, 2, padding_type="zero")

    def side_by_side(shown, masks):
        return scoring_policy(np.concatenate([shown[:, 0], shown[:, 1]], axis=-1), masks)

    try:
        assert banked_by(from_policy(scoring_policy, envs)) == by_hand(stacked, side_by_side)
    finally:
        envs.close()
    assert (normalizer.obs_rms.count, normalizer.training) == (count, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == logs


@pytest.mark.parametrize("vectorization", ["vector_entry_point", "sync"])
def test_a_policy_that_ignores_the_mask_is_cut_off_without_a_step_limit(vectorization):
    envs = gym.make_vec("Patience/Trigon-v0", 3, vectorization)
    agent = from_policy(lambda _, masks: np.full(len(masks), 312), envs)
    (row,) = evaluate({"mine": agent}, deals=7, solver_budget=0)["agents"]
    assert (row["mode"], row["illegal_games"], row["cut_off_games"]) == ("onward", 7, 7)


def test_the_game_is_the_environments_and_another_is_refused():
    agent = from_policy(scoring_policy, vector_env(deals=[2**62]))
    result = evaluate({"mine": agent}, deals=[17, 5], solver_budget=0)
    banked = played_by_hand(scoring_policy, single_env(), [17, 5])
    assert (result["game"], result["agents"][0]["mean_banked"]) == (GAME, sum(banked) / 2)
    with pytest.raises(ValueError, match=f"mine was made for {GAME}, not klondike$"):
        evaluate({"mine": agent}, "klondike")
    mixes = from_policy(scoring_policy, gym.make_vec("Patience/Mixes-v0", 2))
    assert evaluate({"mine": mixes}, deals=2, solver_budget=0)["game"] == "Patience/Mixes-v0"


@pytest.mark.parametrize("home", ["Vegas", "Mixes"])
def test_one_policy_takes_its_wrappers_to_every_task(home):
    envs = wrappers.vector.FlattenObservation(gym.make_vec(f"Patience/{home}-v0", 4))
    tasks = [f"Patience/{name}-v0" for name in ("Trigon", "Vegas", "Mixes")]
    agent = from_policy(scoring_policy, envs)
    played = score(agent, 22, workers=2)["tasks"]
    bare = score(dict.fromkeys(tasks, scoring_policy), 22)["tasks"]
    assert [played[task] for task in tasks] == list(bare.values())


def test_it_acts_on_single_positions_unless_a_wrapper_remembers_steps():
    observations, masks = met_in_play(GAME, "useful")
    agent = from_policy(scoring_policy, WRAPPERS["rescaled"](single_env()))
    expected = scoring_policy(2 * planes(observations, GAME) - 1, masks)
    assert agent.act(observations, masks).tolist() == expected.tolist()
    with pytest.raises(ValueError, match="under FrameStackObservation"):
        from_policy(scoring_policy, WRAPPERS["stacked"](single_env())).act(observations, masks)


def test_playouts_go_through_the_wrappers():
    def make():
        return WRAPPERS["stacked"](gym.make("Trigon-v0", mode="decisions", observation="planes"))

    (envs := gym.make_vec("Trigon-v0", 40, mode="decisions")).reset(options={"deal": range(40)})
    won = playouts(envs.positions(), from_policy(scoring_policy, make()))
    assert won.any()
    assert won.tolist() == [n == 52 for n in played_by_hand(scoring_policy, make(), range(40))]


def test_a_mistake_is_named():
    with pytest.raises(TypeError, match="a policy is a function"):
        from_policy(vector_env(), scoring_policy)
    with pytest.raises(TypeError, match="envs must be a Gymnasium vector environment"):
        from_policy(scoring_policy, GAME)
    with pytest.raises(ValueError, match="ends in a CartPoleEnv, not in one of trigon-env"):
        from_policy(scoring_policy, gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match=r"mine returned the shape \(6, 157\) for 6 games"):
        banked_by(from_policy(lambda _, masks: masks, vector_env()))
