"""Every game as pure functions for JAX. Needs the extra `jax`; see docs/jax.md."""

from importlib.util import find_spec

if find_spec("jax") is None:
    raise ModuleNotFoundError("this needs jax: install trigon-env with its 'jax' extra", name="jax")

from trigon_env.jax.env import Env, State, make

__all__ = ["Env", "State", "make"]
