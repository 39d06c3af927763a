"""Indexing without Numba's test for a negative index, which takes several instructions each time.

So a kernel may count from the end only by a lone constant, as in `rows[-1]`. Bounds checking
refuses any other negative index.
"""

from typing import Any

from numba.core import compiler_machinery, lowering, typed_passes, types
from numba.core.types.containers import BaseTuple


def _unsigned(index: Any) -> Any:
    if isinstance(index, BaseTuple):
        return BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _Lower(lowering.Lower):  # type: ignore[misc]
    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(result, expr, array, index, self._for(index, signature))

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        return super().lower_setitem(array, index, value, self._for(index, signature))

    def _for(self, index: Any, signature: Any) -> Any:
        array, kind, *value = signature.args
        if not isinstance(array, types.Array) or isinstance(self.typeof(index.name), types.Literal):
            return signature
        return signature.replace(args=(array, _unsigned(kind), *value))


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class LoweringWithoutWraparound(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "trigon_env_lowering"
    lowering_class = _Lower
