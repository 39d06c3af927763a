"""Settings as runs store them, so that a later name or default leaves a stored run as it was.

A new setting needs an entry in `_FIRST_VALUES`, and a renamed one in `_RENAMED`. No entry changes.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from trigon_agents.policies.policy_file import FIRST_NETWORK, RENAMED_IN_NETWORK, Table, upgraded
from trigon_train.training.settings import Settings

_STAGE: Table = {
    **{"mode": None, "winnable_only": False, "envs": 1024, "steps_per_env": 8},
    **{"batch_size": 1024, "epochs": 1, "learning_rate": 1e-3},
}
# By table or method: what a key was in the runs that were stored without it, or else its first
# default. Keys have their first names.
_FIRST_VALUES: dict[str, Table] = {
    "run": {"game": "trigon", "mode": "decisions", "device": "cpu", "start_from": None},
    "network": FIRST_NETWORK,
    "validation": {"deals": 100_000, "times": 20, "on_held_out_mixes": False},
    "evaluation": {},
    "ppo": {
        **_STAGE,
        **{"reward": "win", "gamma": 1.0, "gae_lambda": 0.95, "clip_range": 0.2, "entropy": 0.01},
        **{"solver_shaping": False, "critic_sees_all": False},
    },
    "imitation": {**_STAGE, "weight_decay": 0.01, "draw_weight": 1.0},
    "playouts": {**_STAGE, "weight_decay": 0.01, "reshuffles": 4, "entropy": 0.01, "caution": 0.0},
    "value": {
        **_STAGE,
        **{"envs": 512, "steps_per_env": 32, "learning_rate": 3e-3, "td_lambda": 0.6},
        **{"exploration": 0.0, "played_on": 1.0, "weight_decay": 0.0, "part_size": 512},
        **{"subtract_luck": False, "muon_share": None},
    },
}
# By table or method: the present name of each key that has had another, by its first.
_RENAMED: dict[str, dict[str, str]] = {"network": RENAMED_IN_NETWORK}
# A fingerprint names a mix by the nearest of these, so no game may ever join them.
_FIRST_GAMES = (
    *("trigon", "trigon_left", "klondike", "klondike_draw3"),
    *("saratoga", "thumb_and_pouch", "chinaman"),
)


def present_settings(stored: Any) -> Any:
    """The stored settings with every key of today, by today's names."""

    def upgrade(name: str, table: Table) -> Table:
        return upgraded(table, _FIRST_VALUES.get(name, {}), _RENAMED.get(name, {}))

    return _for_each_table(stored, upgrade)


def fingerprint(settings: Settings) -> str:
    """Equal for runs that differ only in their seed, device and final evaluation, in any release.

    It is a hash of the settings that differ from their first values, by their first names.
    """

    def changed_keys(name: str, table: Table) -> Table:
        first_names = {now: first for first, now in _RENAMED.get(name, {}).items()}
        table = {first_names.get(key, key): value for key, value in table.items()}
        first = _FIRST_VALUES[name]
        return {key: value for key, value in table.items() if value != first.get(key, {})}

    games = [rules.name_among(_FIRST_GAMES) for rules in settings.mixes or [settings.rules]]
    fields = settings.model_dump(exclude={"seed", "device", "evaluation"})
    fields["game"] = settings.task or (games if settings.mixes else games[0])
    del fields["validation"]["on_held_out_mixes"]  # It was implied when such runs were stored.
    text = json.dumps(_for_each_table(fields, changed_keys), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _for_each_table(settings: Any, change: Callable[[str, Table], Table]) -> Any:
    """The inner ones first. What is no table stays, for validation to refuse."""

    def changed(name: Any, table: Any) -> Any:
        return change(str(name), table) if isinstance(table, dict) else table

    if not isinstance(settings, dict):
        return settings
    inner = {key: changed(key, value) for key, value in settings.items()}
    if isinstance(stages := inner.get("stages"), list):
        inner["stages"] = [
            changed(isinstance(stage, dict) and stage.get("method"), stage) for stage in stages
        ]
    return change("run", inner)
