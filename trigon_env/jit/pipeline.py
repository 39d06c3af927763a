"""Numba's compiler, without the work that kernels do not need."""

import gc
from types import CodeType
from typing import Any

from numba.core import cgutils, compiler, typed_passes

from trigon_env.jit.indexes import LoweringWithoutWraparound
from trigon_env.jit.linking import Library

# These passes find nothing to do in a function without inner functions or any of the names.
_RARE_NAMES = {"objmode", "literally", "literal_unroll", "isinstance", "hasattr"}
_RARE_PASSES = {
    "WithLifting",
    "InlineClosureLikes",
    "MakeFunctionToJitFunction",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "DumpParforDiagnostics",
}
_ARRAY_EXPRESSION_PASS = "NopythonRewrites"
_REPLACED_PASSES = {typed_passes.NativeLowering: LoweringWithoutWraparound}


class Pipeline(compiler.Compiler):  # type: ignore[misc]
    """Compiles into a `Library`, or in Numba's own way where that does not fit this Numba."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._arguments = arguments

    def compile_extra(self, function: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # The compiler's objects are many and stay alive.
        try:
            _leave_out_addresses_of_kernels(self.state.targetctx)
            self.state.library = Library(self.state.targetctx.codegen(), function.__qualname__)
            return super().compile_extra(function)
        except (AttributeError, TypeError):
            return compiler.Compiler(*self._arguments).compile_extra(function)
        finally:
            if collecting:
                gc.enable()

    def define_pipelines(self) -> Any:
        code = self.state.func_id.code
        needless = set() if self.state.flags.nrt else {_ARRAY_EXPRESSION_PASS}
        has_inner_function = any(isinstance(constant, CodeType) for constant in code.co_consts)
        if not has_inner_function and _RARE_NAMES.isdisjoint(code.co_names):
            needless |= _RARE_PASSES
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [
                (_REPLACED_PASSES.get(step, step), description)
                for step, description in pipeline.passes
                if step.__name__ not in needless
            ]
        return pipelines


def _leave_out_addresses_of_kernels(context: Any) -> None:
    """Numba writes the address of each callee's Python object into a caller, which never reads it.

    With those gone, any address that is left is a reason not to cache the code.
    """
    add = context.add_dynamic_addr

    def add_unless_kernel(builder: Any, address: int, info: str) -> Any:
        return cgutils.voidptr_t(None) if info == "CPUDispatcher" else add(builder, address, info)

    context.add_dynamic_addr = add_unless_kernel
