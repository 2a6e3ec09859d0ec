"""`Kind`, which tells a back end how to compile a function."""

from typing import Any, NamedTuple


class Kind(NamedTuple):
    """The properties of a kernel. Each decorator in `decorators.py` sets some of them."""

    allocates: bool = False
    is_inlined: bool = False
    is_checked: bool = False
    is_scratch: bool = False

    @property
    def checks(self) -> dict[str, Any]:
        """Numba's options for what happens at an index out of bounds or a division by zero."""
        return {"error_model": "python", "boundscheck": True} if self.is_checked else {"error_model": "numpy"}
