"""Check that a torch device can be used."""

import torch

from gamesenv import GamesenvError


def usable_device(name: str | torch.device) -> torch.device:
    """Return the torch device of this name, or raise `GamesenvError` if a tensor cannot be made on it."""
    try:
        torch.zeros(1, device=name).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise GamesenvError(
            f"The device {str(name)!r} cannot be used here: {str(error).splitlines()[0][:120]}"
        ) from None
    return torch.device(name)
