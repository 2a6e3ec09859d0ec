"""The import of OpenSpiel, and the checks that refuse the kinds of game which gamesenv cannot play."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gamesenv.core.errors import GamesenvError
from gamesenv.core.simulator.move_log import MOST_ENTRIES

MOST_OUTCOMES = 10_000
"""The largest number of chance outcomes that one action may have. Yacht's five dice have 7,776."""
_LARGEST_OBSERVATION = 1_000_000
_KINDS = "gamesenv plays OpenSpiel's turn-based games of perfect information for 2 to 4 players, with or without dice."


def import_pyspiel() -> Any:
    """Return the module `pyspiel`. Raise `GamesenvError` if OpenSpiel is not installed."""
    try:
        import pyspiel
    except ImportError:
        raise GamesenvError(
            'OpenSpiel\'s games need the extra `openspiel`: pip install "gamesenv[openspiel]".'
        ) from None
    return pyspiel


@contextmanager
def setting_up(name: str) -> Iterator[None]:
    """Turn the errors that OpenSpiel raises for unusable parameters into a `GamesenvError` that names the game."""
    try:
        yield
    except GamesenvError:
        raise
    except (import_pyspiel().SpielError, ValueError, MemoryError) as error:
        reason = " ".join(str(error).split())
        raise GamesenvError(f"OpenSpiel cannot set up {name}. Choose other parameters. It said: {reason}") from None


def unsupported_feature(game_type: Any) -> str | None:
    """Return a phrase that says why games of this `pyspiel.GameType` cannot be played, or None if they can."""
    kinds = import_pyspiel().GameType
    reasons = {
        "has simultaneous moves": game_type.dynamics == kinds.Dynamics.SIMULTANEOUS,
        "is a mean-field game": game_type.dynamics == kinds.Dynamics.MEAN_FIELD,
        "has imperfect information": game_type.information == kinds.Information.IMPERFECT_INFORMATION,
        "has only one player": game_type.max_num_players < 2,
        "has sampled chance, whose odds are hidden": game_type.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC,
    }
    if found := [reason for reason, applies in reasons.items() if applies]:
        return " and ".join(found)
    return None if game_type.provides_observation_tensor else "has no observation tensor"


def refusal(name: str, reason: str) -> GamesenvError:
    """Return the error which says that OpenSpiel's game `name` is refused. `reason` completes the sentence."""
    return GamesenvError(f"OpenSpiel's {name} {reason}. {_KINDS}")


def check_supported(source: Any) -> None:
    """Raise `GamesenvError` unless gamesenv can play the `pyspiel.Game`.

    No state is created, because OpenSpiel would allocate a board of any size.
    """
    name = source.get_type().short_name
    if reason := unsupported_feature(source.get_type()):
        raise refusal(name, reason)
    players = source.num_players()
    if not 2 <= players <= 4:
        raise refusal(name, "has only one player" if players == 1 else f"has {players} players")
    has_chance = source.get_type().chance_mode != import_pyspiel().GameType.ChanceMode.DETERMINISTIC
    sizes = {
        "actions": (source.num_distinct_actions(), 1, MOST_ENTRIES // players),
        "numbers in an observation": (math.prod(source.observation_tensor_shape()), 1, _LARGEST_OBSERVATION),
        "chance outcomes": (source.max_chance_outcomes(), int(has_chance), MOST_OUTCOMES),
    }
    for what, (size, fewest, most) in sizes.items():
        if not fewest <= size <= most:
            raise GamesenvError(
                f"OpenSpiel's {source} has {size:,} {what}, and gamesenv needs from {fewest} to {most:,}. "
                "Choose other parameters."
            )
    if not math.isfinite(source.min_utility() + source.max_utility()):
        raise refusal(name, "declares no finite range of returns")
