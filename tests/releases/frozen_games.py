"""Records the games that freeze each id. For a new id: `python -m tests.releases.frozen_games`.

Lines that are already in the sample stay as they are: a change of behaviour needs a new id.
"""

import hashlib
import json
from itertools import product

import gymnasium as gym

from tests.env.playing import IDS
from tests.processes import SAMPLES
from trigon_env.envs.options import MODES
from trigon_env.envs.tasks import TASK_KEYWORDS

SAMPLE = SAMPLES / "frozen-games.jsonl"
# Most Trigon deals offer no choice of Kings. Deal 32 has several, and 17195 in Trigon Left too.
STARTS = ({"seed": 0}, {}, *({"options": {"deal": deal}} for deal in (32, 17195)))


FROZEN = [*product(IDS, MODES), *((task, TASK_KEYWORDS[task]["mode"]) for task in TASK_KEYWORDS)]


def record(env_id, mode):
    """A few games, each as its deal, its totals and a digest of all that the agent was shown."""
    env, games = gym.make(env_id, mode=mode), []
    for start in STARTS:
        observation, info = env.reset(**start)
        digest, steps, outcome = hashlib.sha256(), 0, [0.0, False, False]
        while True:
            digest.update(observation.tobytes() + info["action_mask"].tobytes())
            digest.update(json.dumps([*outcome, info["is_success"]]).encode())
            if any(outcome[1:]):
                break
            # The digest picks the move, so no random generator has to stay the same.
            legal = info["action_mask"].nonzero()[0]
            observation, *outcome, info = env.step(legal[digest.digest()[0] % len(legal)])
            steps += 1
        totals = {"deal": info["deal"], "steps": steps, "foundation": info["foundation"]}
        games.append(totals | {"digest": digest.hexdigest()[:16]})
    return {"id": env_id, "mode": mode, "games": games}


def recorded():
    lines = map(json.loads, SAMPLE.read_text().splitlines())
    return {(line["id"], line["mode"]): line for line in lines}


if __name__ == "__main__":
    with SAMPLE.open("a") as file:
        known = recorded()
        for env_id, mode in FROZEN:
            if (env_id, mode) not in known:
                print(json.dumps(record(env_id, mode)), file=file)
