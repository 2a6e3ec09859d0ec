"""A *part* is a kernel in LLVM's intermediate form, which is all that its compiled callers need of it.

Numba would also wrap each helper for Python, optimise it and make machine code of it, and then do the same again with
each of its callers. That would double the time.
"""

import re
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.registry import CPUDispatcher

from gamesenv.core.jit import progress
from gamesenv.core.jit.accelerator.fingerprints import UNKNOWN, Source, source_of

_CONSTANTS = (types.IntegerLiteral, types.BooleanLiteral)
_parts: dict[int, Any] = {}
"""By the number that Numba gives each function that it compiles."""


def _part_named(symbol: str) -> Any:
    """Only the number in a symbol can be relied on: a caller fills in its own flags, and guesses the module."""
    return _parts.get(int(re.findall(r"B\d+v(\d+)B", symbol)[0]))


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Numba's first form is mostly copies between variables. Without them, it is quick to link."""
        module.data_layout = self._codegen._data_layout
        builder = self._codegen._pass_builder()
        for function in module.functions:
            if not function.is_declaration:
                passes = llvm.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_instruction_combine_pass()
                passes.add_simplify_cfg_pass()
                passes.run(function, builder)

    def finalize(self) -> None:
        self._finalized = True

    def _unfinished_callees(self) -> list[str]:
        """Kernels that call each other in a circle do so through pointers, since one was still being compiled."""
        names = [variable.name for variable in self._final_module.global_variables]
        return [name.removeprefix(RuntimeLinker.PREFIX) for name in names if name.startswith(RuntimeLinker.PREFIX)]

    def linked_module(self) -> Any:
        """A copy of this part, with all that it calls."""
        parts = [self]
        others: dict[Any, None] = {}
        pointers: dict[str, Any] = {}
        for part in parts:  # It grows on the way.
            unfinished = {name: callee for name in part._unfinished_callees() if (callee := _part_named(name))}
            pointers |= unfinished
            for library in [*part._linking_libraries, *(callee.library for callee in unfinished.values())]:
                if not isinstance(library, _PartLibrary):
                    others[library] = None
                elif library not in parts:
                    parts.append(library)
        module = self._final_module.clone()
        for part in parts[1:]:
            module.link_in(part._final_module, preserve=True)
        for library in others:
            module.link_in(library._get_module_for_linking(), preserve=True)
        for name, callee in pointers.items():
            function = f'@"{callee.fndesc.mangled_name}"'
            pointer = f'@"{RuntimeLinker.PREFIX}{name}" = weak_odr constant ptr {function}'
            module.link_in(llvm.parse_assembly(f"{pointer}\ndeclare void {function}()"))
        return module

    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles in its own way."""
        module = self.linked_module()
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        return module


class _PartCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's pipeline, without wrappers and without machine code."""

    def compile_extra(self, function: Any) -> Any:
        flags = self.state.flags
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class Parts(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other compiled code sees it. It has a part for each list of argument types."""

    _compiled_from: Source | None = None

    def __init__(self, py_func: Any, locals: Any, targetoptions: dict[str, Any]) -> None:
        super().__init__(py_func, locals, targetoptions, _PartCompiler)

    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        """Numba would compile a part for each number that it is called with. LLVM makes use of those anyway."""
        python_signature, argument_types = super().fold_argument_types(args, kws)
        plain = (types.unliteral(each) if isinstance(each, _CONSTANTS) else each for each in argument_types)
        return python_signature, tuple(plain)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(self.fold_argument_types(args, kws)[1], {})

    def _present_source(self) -> Source:
        return source_of(self.py_func, self.targetoptions)

    @property
    def has_parts(self) -> bool:
        return bool(self.overloads)

    def source(self) -> Source:
        """A part keeps the values that global variables had when it was compiled."""
        return self._compiled_from or self._present_source()

    def add_overload(self, part: Any) -> None:
        part = part._replace(type_annotation=None, metadata=None)  # They hold all of the compiler's working memory.
        # Numba finds a callee by its entry point, which for a part only has to be a key.
        self.overloads[tuple(part.signature.args)] = part._replace(entry_point=part.fndesc)
        self.targetctx.insert_user_function(part.fndesc, part.fndesc, [part.library])
        _parts[part.fndesc.uid] = part
        source = self._present_source()
        self._compiled_from = source if self._compiled_from in (None, source) else UNKNOWN
        progress.count_a_part()
