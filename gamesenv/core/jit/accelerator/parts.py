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
from gamesenv.core.jit.accelerator.arena import with_arena
from gamesenv.core.jit.accelerator.fingerprints import UNKNOWN, Source, source_of

_CONSTANTS = (types.IntegerLiteral, types.BooleanLiteral)
_parts: dict[int, Any] = {}
"""Every part of this process, by the unique number that Numba gives each function that it compiles."""


def _part_named(symbol: str) -> Any:
    """Return the part that a symbol refers to. Only its number is reliable, since a caller guesses the rest."""
    return _parts.get(int(re.findall(r"B\d+v(\d+)B", symbol)[0]))


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Remove the copies between variables that fill Numba's output, which makes the part quick to link."""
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
        """Return the symbols of the mutually recursive callees, which Numba calls through pointers."""
        names = [variable.name for variable in self._final_module.global_variables]
        return [name.removeprefix(RuntimeLinker.PREFIX) for name in names if name.startswith(RuntimeLinker.PREFIX)]

    def linked_module(self) -> Any:
        """Return an LLVM module with a copy of this part and of every function that it can reach."""
        parts = [self]
        others: dict[Any, None] = {}
        pointers: dict[str, Any] = {}
        for part in parts:  # The loop appends to this list.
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

    def use_arena(self, name: str, function_type: Any) -> None:
        """Link this part with its own copy of all its callees, which take their memory from an arena if they can."""
        if module := with_arena(self.linked_module(), name, function_type):
            self._final_module = module
            self._linking_libraries: list[Any] = []

    def _get_module_for_linking(self) -> Any:
        """Return the module that Numba links into a caller that is not a kernel, such as one under `numba.njit`."""
        module = self.linked_module()
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        return module


class _PartCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's compiler, set to stop before it makes wrappers and machine code."""

    def compile_extra(self, function: Any) -> Any:
        flags = self.state.flags
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class Parts(CPUDispatcher):  # type: ignore[misc]
    """The dispatcher through which compiled code calls a kernel. It holds one part for each list of argument types."""

    _compiled_from: Source | None = None
    is_scratch = False
    """True for a scratch kernel, which `arena.py` describes."""

    def __init__(self, py_func: Any, locals: Any, targetoptions: dict[str, Any]) -> None:
        super().__init__(py_func, locals, targetoptions, _PartCompiler)

    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        """Treat constant arguments as ordinary numbers. Numba would compile another part for each constant."""
        python_signature, argument_types = super().fold_argument_types(args, kws)
        plain = (types.unliteral(each) if isinstance(each, _CONSTANTS) else each for each in argument_types)
        return python_signature, tuple(plain)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(self.fold_argument_types(args, kws)[1], {})

    def _present_source(self) -> Source:
        return source_of(self.py_func, (self.targetoptions, self.is_scratch))

    @property
    def has_parts(self) -> bool:
        return bool(self.overloads)

    def source(self) -> Source:
        """Describe the kernel, with the values that its global variables had when it was first compiled."""
        return self._compiled_from or self._present_source()

    def add_overload(self, part: Any) -> None:
        part = part._replace(type_annotation=None, metadata=None)  # They hold all of the compiler's working memory.
        if self.is_scratch:
            function_type = self.targetctx.call_conv.get_function_type(part.fndesc.restype, part.fndesc.argtypes)
            part.library.use_arena(part.fndesc.mangled_name, function_type)
        # Numba finds a callee by its entry point, which for a part only has to be a key.
        self.overloads[tuple(part.signature.args)] = part._replace(entry_point=part.fndesc)
        self.targetctx.insert_user_function(part.fndesc, part.fndesc, [part.library])
        _parts[part.fndesc.uid] = part
        source = self._present_source()
        self._compiled_from = source if self._compiled_from in (None, source) else UNKNOWN
        progress.count_a_part()
