"""Converts the arrays that a user's code hands over, without importing torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_numpy(values: Any) -> NDArray[Any]:
    """Return `values` as a NumPy array. A torch tensor may be on any device, need gradients, or have 16-bit floats."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point():
            values = values.float()  # NumPy has no bfloat16.
    return np.asarray(values)
