"""The back end with our own linking and a disk cache. It builds on Numba's internals, and it only saves time.

Nothing outside this folder may depend on it. To support a new series of Numba, run all tests with that series added to
`decorators.ACCELERATED_SERIES`.
"""

from gamesenv.core.jit.accelerator.dispatcher import for_pointer, jit, specialised
from gamesenv.core.jit.accelerator.struct_fields import fields_of

__all__ = ["fields_of", "for_pointer", "jit", "specialised"]
