"""Where an external environment keeps its board and its mask."""

from typing import Any

import numpy as np
from gymnasium import spaces

from gamesenv import GamesenvError
from gamesenv.core.rows import Mask


def board_space(space: Any) -> Any:
    return space.spaces.get("observation") if isinstance(space, spaces.Dict) else space


def counts_from_zero(actions: Any) -> bool:
    return isinstance(actions, spaces.Discrete) and not actions.start


def board_and_mask(observation: Any, info: dict[str, Any]) -> tuple[Any, Any]:
    """The mask is None if neither holds one."""
    named = observation if isinstance(observation, dict) else {"observation": observation}
    return named["observation"], named.get("action_mask", info.get("action_mask"))


def checked_mask(mask: Any, actions: int, agent: str) -> Mask:
    if np.shape(mask) != (actions,) or not np.any(mask):
        raise GamesenvError(f"{agent} needs an 'action_mask' with a legal action, in the observation or the info.")
    return (np.asarray(mask) > 0).astype(np.int8)
