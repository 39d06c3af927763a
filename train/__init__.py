"""Training for trigon-env, and the `trigon` command."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trigon_train.sb3.card_policy import CardPolicy
    from trigon_train.sb3.vec_env import TrigonVecEnv
    from trigon_train.training.runs import TrainedRun, train

__all__ = ["CardPolicy", "TrainedRun", "TrigonVecEnv", "train"]

# Each loads torch, which most commands do without.
_MODULES = {
    "CardPolicy": "sb3.card_policy",
    "TrainedRun": "training.runs",
    "TrigonVecEnv": "sb3.vec_env",
    "train": "training.runs",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
