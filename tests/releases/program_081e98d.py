"""A user's program, written against the release 081e98d. It changes only by the changelog's steps.

tests/samples/081e98d holds what `results` and `store` gave under that release.
"""

import hashlib

import gymnasium as gym
import numpy as np

import trigon_agents
import trigon_env
from trigon_env import layout_of, read_deals

MIXES = (
    *trigon_env.GAMES,
    "klondike_draw3,passes=3,returns=true",
    "klondike,returns=true,spaces=any",
    "klondike,draw=2,passes=5,visibility=known",
    "trigon_left,build=any,draw=4",
)
MODES = ("full", "decisions", "useful")


def random_play(game, mode):
    """A digest of all that 32 games show and pay in 300 steps."""
    envs = gym.make_vec("Trigon-v0", 32, game=game, mode=mode, observation="planes")
    shown, info = envs.reset(seed=1)
    digest = hashlib.sha256()
    for step in range(300):
        masks = info["action_mask"]
        digest.update(np.rint(shown * 1000).astype(np.int16).tobytes() + masks.tobytes())
        chosen = (step * 7919 + info["deal"] % 101) % masks.sum(axis=1)
        shown, *outcomes, info = envs.step((masks.cumsum(axis=1) > chosen[:, None]).argmax(axis=1))
        digest.update(b"".join(each.tobytes() for each in outcomes))
    return digest.hexdigest()[:16]


def game_under_way():
    env = gym.make("KlondikeDraw3-v0", mode="useful").unwrapped
    _, info = env.reset(options={"deal": 7})
    for _ in range(5):
        *_, info = env.step(info["action_mask"].argmax())
    return env


def planning():
    batch = game_under_way().positions()
    children, rows, actions = batch.expand()
    children.reshuffle(seed=3)
    return {
        "actions": actions.tolist(),
        "rows": rows.tolist(),
        "verdicts": children.solve().tolist(),
        "playouts": trigon_agents.playouts(children, "heuristic").tolist(),
        "afterstates": int(batch.afterstates("compact")[0].sum()),
    }


def evaluation(agents, game):
    result = trigon_agents.evaluate(agents, game, deals=60, first=5, workers=1, solver_budget=0)
    return [[row["wins"], round(row["mean_banked"], 6)] for row in result["agents"]]


def results(folder):
    """`folder` holds the files of `store`."""
    layout = layout_of(read_deals(folder / "record.json")[0])
    restored = gym.make("KlondikeDraw3-v0", mode="useful").unwrapped
    restored.restore_position((folder / "position.bin").read_bytes())
    return {
        "play": {f"{game} {mode}": random_play(game, mode) for game in MIXES for mode in MODES},
        "planning": planning(),
        "baselines": evaluation(["random", "greedy", "heuristic"], "klondike_draw3"),
        "layout": layout,
        "verdict": trigon_env.solve(layout, "klondike_draw3").verdict,
        "record": list(trigon_env.GameRecord.load(folder / "record.json").moves),
        "position": restored.moves(),
    }


def results_with_torch(folder):
    from sb3_contrib import MaskablePPO

    model = trigon_agents.from_sb3(MaskablePPO.load(folder / "model.zip"), "klondike", "useful")
    agents = {
        "model": model,
        "file": f"sb3:{folder / 'model.zip'},mode=useful",
        "run": folder / "value-run",
    }
    return evaluation(agents, "klondike")


def store(folder):
    from sb3_contrib import MaskablePPO

    import trigon_train

    env = game_under_way()
    trigon_env.GameRecord.from_env(env).save(folder / "record.json")
    (folder / "position.bin").write_bytes(env.save_position())
    envs = trigon_train.TrigonVecEnv(4, "klondike", mode="useful", observation="planes")
    model = MaskablePPO(trigon_train.CardPolicy, envs, n_steps=64, policy_kwargs={"width": 8})
    model.learn(256).save(folder / "model.zip")
    settings = {
        "network.width": 32,
        "stages.0.steps": 50_000,
        "validation": {"deals": 20, "times": 1},
        "evaluation.deals": 20,
    }
    trigon_train.train("klondike", folder / "value-run", settings, workers=1)
