"""Making machine code for each kernel about once.

Numba optimises every function together with all that it calls and makes machine code for the
whole, so a kernel five calls deep is compiled six times. Here a small kernel stays LLVM bitcode,
to be inlined, and a large one is compiled once and called by its symbol.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen
from numba.core.environment import lookup_environment

# Bytes of bitcode, with the callees that it may inline, from which a kernel is compiled apart.
_LARGE = 60_000


@dataclass(frozen=True, eq=False, repr=False)
class Piece:
    """One function, or one of the libraries that Numba finishes in its own way.

    Numba numbers its symbols anew in each process, so cached pieces of one symbol do the same
    thing, but may call different symbols.
    """

    symbol: str
    bitcode: bytes
    callees: tuple["Piece", ...]
    environments: tuple[Any, ...]  # The Python objects that `print` and `raise` refer to.
    is_numbas: bool = False
    machine_code: bytes = b""

    @property
    def name(self) -> str:
        """The symbol without its process's numbers."""
        return re.sub(r"\d+", "", self.symbol)

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, tuple(getattr(self, field.name) for field in fields(self))


@cache
def _shared(*values: Any) -> Piece:
    """Many files of the cache hold the same piece."""
    return Piece(*values)


_loaded: dict[str, Piece] = {}


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A kernel's code: the function, and for an entry kernel the wrapper that Python calls."""

    function: Piece
    wrapper: Piece | None = None
    _wrapper_module: Any = None

    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if module.name == "wrapper":
            self._wrapper_module = module
        else:
            self._final_module.link_in(module)

    def finalize(self) -> None:
        self._codegen._check_llvm_bugs()
        self._finalize_dynamic_globals()
        callees = []
        for library in dict.fromkeys(self._linking_libraries):
            self._dynamic_globals += library._dynamic_globals
            callees.append(library.function if isinstance(library, Library) else _numbas(library))
        function = _piece(self._final_module, callees)
        inlined = _reach(function, lambda piece: not piece.machine_code and not piece.is_numbas)
        attributes = b" ".join(self._final_module.get_function(function.symbol).attributes)
        size = sum({piece.name: len(piece.bitcode) for piece in inlined}.values())
        if size >= _LARGE and b"alwaysinline" not in attributes:
            function = self._with_machine_code(function)
        wrapper = None
        if self._wrapper_module is not None:
            numbas = [callee for callee in callees if callee.is_numbas]
            wrapper = _piece(self._wrapper_module, [function, *numbas])
            wrapper = self._with_machine_code(wrapper, function.symbol)
        self.hold(function, wrapper)

    def hold(self, function: Piece, wrapper: Piece | None) -> None:
        self.function, self.wrapper, self._finalized = function, wrapper, True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if self.wrapper is None:
            return 0
        engine = self._codegen._engine
        pieces = _reach(self.wrapper, lambda piece: True)
        for piece in pieces:
            if piece.machine_code and piece.symbol not in _loaded:
                engine._ee.add_object_file(llvm.ObjectFileRef.from_data(piece.machine_code))
                _loaded[piece.symbol] = piece
        engine.finalize_object()
        for environment in (one for piece in pieces for one in piece.environments):
            if engine.get_global_value_address(environment.env_name):
                self._codegen.set_env(environment.env_name, environment)
        return int(engine.get_function_address(name))

    @property
    def codegen(self) -> Any:
        return _WithEnvironmentsSet(self._codegen)

    def _get_module_for_linking(self) -> Any:
        """Everything as bitcode, for a caller that Numba compiles in its own way."""
        return _link(_reach(self.function, lambda piece: True), "linkonce_odr")

    def _with_machine_code(self, piece: Piece, *also_exported: str) -> Piece:
        # An "internal" copy would keep its name while LLVM changes its signature, and the loader
        # would then hand it to other callers of that name.
        module = _link(_reach(piece, lambda callee: not callee.machine_code), "private")
        for symbol in (piece.symbol, *also_exported):
            module.get_function(symbol).linkage = "external"
        made = self._codegen._module_pass_manager()
        passes, *builder = made if isinstance(made, tuple) else [made]  # Numba 0.61 has none.
        passes.run(module, *builder)
        return replace(piece, machine_code=self._codegen._tm.emit_object(module))


class _WithEnvironmentsSet:
    """Numba sets a function's environment at once, but an inner kernel has no address yet."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def __getattr__(self, name: str) -> Any:
        return getattr(self._generator, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


def _piece(module: Any, callees: Iterable[Piece]) -> Piece:
    symbol = next(
        function.name
        for function in module.functions
        if not function.is_declaration and function.linkage == llvm.Linkage.external
    )
    return Piece(symbol, module.as_bitcode(), tuple(callees), _environments(module))


def _numbas(library: Any) -> Piece:
    module = library._get_module_for_linking()
    bitcode = module.as_bitcode()
    return Piece(hashlib.sha256(bitcode).hexdigest(), bitcode, (), _environments(module), True)


def _environments(module: Any) -> tuple[Any, ...]:
    found = (lookup_environment(variable.name) for variable in module.global_variables)
    return tuple(one for one in found if one is not None and one.can_cache())


def _reach(first: Piece, follow: Callable[[Piece], bool]) -> list[Piece]:
    """`first`, and the pieces that it calls through those that `follow` accepts."""
    pieces = [first]
    for piece in pieces:
        for callee in piece.callees:
            if callee not in pieces and follow(callee):
                pieces.append(callee)
    return pieces


def _link(pieces: list[Piece], linkage: str) -> Any:
    pieces = list({piece.symbol: piece for piece in pieces}.values())
    # LLVM takes from one of Numba's libraries only what is called so far, so those go last.
    first, *others = sorted(pieces, key=lambda piece: piece.is_numbas)
    module = llvm.parse_bitcode(first.bitcode)
    for piece in others:
        module.link_in(llvm.parse_bitcode(piece.bitcode))
    for piece in pieces:
        if not piece.is_numbas:
            module.get_function(piece.symbol).linkage = linkage
    return module
