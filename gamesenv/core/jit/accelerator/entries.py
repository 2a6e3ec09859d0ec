"""An *entry* is the machine code of a kernel that is called from Python, or through a pointer.

It is the kernel's part, all the parts that it reaches, and a wrapper.
"""

import copy
from typing import Any, NamedTuple

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import Environment


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A code library that is optimised once, after all of its parts have been linked."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class Entry(NamedTuple):
    """Machine code, with what Numba needs to call it."""

    library: Any
    description: Any
    """Numba's `FunctionDescriptor`, which holds the function's symbol and types."""
    constants: list[Any]
    """Python objects that the wrapper uses."""


def _environment(description: Any, constants: list[Any]) -> Any:
    environment = Environment({})
    environment.env_name = description.env_name
    environment.consts[:] = constants
    return environment


def link_entry(part: Any, symbol: str) -> Entry:
    """Link a part with its callees and its wrappers into machine code. `symbol` must be unique to this code."""
    context = part.target_context
    description = copy.copy(part.fndesc)
    description.mangled_name = f"_ZN{len(symbol)}{symbol}E"
    description.env_name = f"environment.{symbol}"
    description.modname = __name__  # A script's or a notebook's module cannot be imported by another process.
    description.typemap = description.calltypes = description.global_dict = None

    module = part.library.linked_module()
    for function in module.functions:
        if function.name == part.fndesc.mangled_name:
            function.name = description.mangled_name
        elif not function.is_declaration:
            # LLVM fits a helper to its callers here, so it must have no symbol that other code could bind to.
            function.linkage = "private"

    library = _EntryLibrary(context.codegen(), description.qualname)
    library.enable_object_caching()
    library.add_llvm_module(module)
    environment = _environment(description, [])
    with context.push_code_library(library):
        context.create_cpython_wrapper(library, description, environment, part.call_helper, release_gil=True)
        # Only a function pointer needs this wrapper, and none of those takes a tuple or another function.
        if not any(isinstance(each, types.BaseTuple | types.FunctionType) for each in description.argtypes):
            context.create_cfunc_wrapper(library, description, environment, part.call_helper)
        context.post_lowering(context.create_module("runtime"), library)
    library.finalize()
    return Entry(library, description, environment.consts)


def compile_result(entry: Entry, context: Any, argument_types: tuple[Any, ...]) -> Any:
    """Return an entry as the `CompileResult` that a Numba dispatcher stores."""
    environment = _environment(entry.description, entry.constants)
    entry_point = context.get_executable(entry.library, entry.description, environment)
    return compiler.compile_result(
        target_context=context,
        entry_point=entry_point,
        library=entry.library,
        fndesc=entry.description,
        environment=environment,
        signature=entry.description.restype(*argument_types),
        objectmode=False,
        lifted=(),
    )
