"""What a player on a clock gives to the exact methods, and what it gets back from them.

Such a player cannot wait for a whole solution. It calls `Method.judge`, which keeps whatever is known when time is up.
"""

from dataclasses import dataclass, field

MEMORY = 100_000_000
"""The memory for a method's tables in timed play, in bytes."""
SHARE_IF_FEASIBLE = 0.7
"""The share of a move's time that a method gets if it expects to finish."""
SHARE_TO_TRY = 0.15
"""The share of a move's time that a method gets if it cannot predict how long it needs."""


@dataclass
class Verdict:
    """What a method has proven about a position before its deadline."""

    values: dict[int, float] = field(default_factory=dict)
    """The mover's exact value after each action that has been solved."""
    best_action: int | None = None
    """An action that is proven to have the best value, or None if none was found in time."""
