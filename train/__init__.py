"""Training for trigon-env, and the `trigon` command."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trigon_train.vec_env import TrigonVecEnv

__all__ = ["TrigonVecEnv"]


def __getattr__(name: str) -> Any:
    if name != "TrigonVecEnv":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from trigon_train.vec_env import TrigonVecEnv  # It loads torch, which most commands do without.

    return TrigonVecEnv
