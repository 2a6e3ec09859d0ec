"""Everything that depends on how Numba works: decorators, instructions, structs and the compile cache."""

from gamesenv.core.jit.decorators import allocating_kernel, inline, instruction, kernel

__all__ = ["allocating_kernel", "inline", "instruction", "kernel"]
