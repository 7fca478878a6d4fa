"""Shortcuts through Numba's internals, which save compile time and change no result.

Only the releases in `TESTED_RELEASES` import this module: see `cat/compiled.py`.
"""

from collections.abc import Callable
from typing import Any

from numba import extending, types
from numba.core import codegen, compiler
from numba.core.typing.templates import AttributeTemplate


class _Fragment(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A function that is only linked, and is optimised as part of each kernel that reaches it.

    Numba would optimise every function together with all that it calls, and make machine code of
    the lot, at each level of calling. Most of the engine is compiled many times over that way.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Once finished, it has no machine code in which to register anything."""
        return self if self._finalized else self._codegen

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _FragmentCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


# Kernels never allocate, so they need no reference counting, and C never calls them.
OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
CALLEE_OPTIONS = {"no_cpython_wrapper": True, "pipeline_class": _FragmentCompiler}


def widen_arguments(dispatcher: Any) -> None:
    """Compile a callee once, instead of for each constant and each width of integer passed."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: resolve(tuple(map(_widest, kinds)), named)


def _widest(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind


def register_getters(struct_type: type, load: Callable[..., Any]) -> None:
    """Type every field by one template, where `overload_attribute` compiles a function for each."""

    class Fields(AttributeTemplate):  # type: ignore[misc]
        key = struct_type

        def generic_resolve(self, owner: Any, name: str) -> Any:
            return owner.members[name][1] if name in owner.members else None

    extending.infer_getattr(Fields)
    extending.lower_getattr_generic(struct_type)(load)
