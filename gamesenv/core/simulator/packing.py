"""A compact, lossless encoding of observations and masks, for games whose positions are Python objects.

A packed position is a row of 32-bit words. It holds, in this order:

1. A bit for each entry of the observation that is 1, and then a bit for each entry that is neither 0 nor 1.
2. The number of legal actions, and those actions.
3. The float32 values of the entries that are neither 0 nor 1.

The rest of the row is zeros, and more zeros may be appended without changing its meaning.
"""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator.rows import Flags, Mask, Observation

Packed = NDArray[np.uint32]


def _bit_words(observation_size: int) -> int:
    return (2 * observation_size + 31) // 32


def _sections(packed: Packed, flag_words: int, is_other: Flags) -> tuple[Flags, Flags]:
    """Return flags, shaped like `packed`, for the words that hold legal actions and for those that hold values."""
    places = np.arange(packed.shape[1]) - flag_words - 1
    legal = packed[:, flag_words, None]
    return (places >= 0) & (places < legal), (places >= legal) & (places < legal + is_other.sum(axis=1, keepdims=True))


def pack(observations: Observation, masks: Mask) -> Packed:
    """Encode flat observations, of shape (n, size), and masks, of shape (n, actions), as an array of n rows."""
    words = observations.view(np.uint32)
    is_one = observations == 1
    is_other = (words != 0) & ~is_one
    legal = np.count_nonzero(masks, axis=1)
    flag_words = _bit_words(observations.shape[1])
    packed = np.zeros((len(masks), flag_words + 1 + (legal + is_other.sum(axis=1)).max(initial=0)), np.uint32)
    flags = np.packbits(np.concatenate([is_one, is_other], axis=1), axis=1)
    packed.view(np.uint8)[:, : flags.shape[1]] = flags
    packed[:, flag_words] = legal
    holds_action, holds_value = _sections(packed, flag_words, is_other)
    packed[holds_action] = np.nonzero(masks)[1]
    packed[holds_value] = words[is_other]
    return packed


def unpack(packed: Packed, observation_size: int, actions: int) -> tuple[Observation, Mask]:
    """Return the flat observations and the masks that `pack` has encoded.

    Raises:
        IndexError: If a row is too short for the observation, or names an action that does not exist.
        ValueError: If a row lacks some of its values.
    """
    flags = np.unpackbits(packed.view(np.uint8), axis=1, count=2 * observation_size)
    is_other = flags[:, observation_size:].view(bool)
    holds_action, holds_value = _sections(packed, _bit_words(observation_size), is_other)
    observations = flags[:, :observation_size].astype(np.float32)
    observations[is_other] = packed[holds_value].view(np.float32)
    masks = np.zeros((len(packed), actions), np.int8)
    masks[np.nonzero(holds_action)[0], packed[holds_action]] = 1
    return observations, masks
