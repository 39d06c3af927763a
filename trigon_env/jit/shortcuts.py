"""The only use of Numba's undocumented names. They save time and change no result.

With them the first compilation is about three times quicker. A Numba that lacks one of them
compiles every kernel in its documented way.
"""

from typing import Any

import numba

try:
    from numba.core.cpu import CPUTargetOptions
    from numba.core.dispatcher import Dispatcher

    AVAILABLE = hasattr(Dispatcher, "get_call_template") and all(
        hasattr(CPUTargetOptions, option)
        for option in ("_nrt", "no_cpython_wrapper", "no_cfunc_wrapper")
    )
except ImportError:
    AVAILABLE = False

try:
    from numba.core.caching import UserProvidedCacheLocator
except ImportError:
    LOCATOR = "UserProvidedCacheLocator"
else:
    LOCATOR = f"{__name__}.SharedLocator"

    class SharedLocator(UserProvidedCacheLocator):  # type: ignore[misc]
        """Lets all installs of the same source share kernels: the folder's name tells the rest."""

        @classmethod
        def get_suitable_cache_subpath(cls, source: str) -> str:
            return "kernels"

        def get_source_stamp(self) -> None:
            return None


def counting_references(allocates: bool) -> dict[str, bool]:
    """Counting costs an atomic operation for each array on each call."""
    return {"_nrt": allocates} if AVAILABLE else {}


def without_wrappers(entry: bool) -> dict[str, bool]:
    """The code that lets Python or C call a small kernel takes longer to compile than it does."""
    return {"no_cpython_wrapper": not entry, "no_cfunc_wrapper": True} if AVAILABLE else {}


def widen_integer_arguments(dispatcher: Any) -> None:
    """Compile one version for int64, not one more for each narrow type and each constant."""
    if AVAILABLE:
        template_for = dispatcher.get_call_template
        dispatcher.get_call_template = lambda arguments, keywords: template_for(
            tuple(map(_widened, arguments)), keywords
        )


def _widened(argument: Any) -> Any:
    plain: Any = numba.types.unliteral(argument)
    return numba.int64 if isinstance(plain, numba.types.Integer) and plain.signed else plain
