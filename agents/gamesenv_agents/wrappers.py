"""The game behind one of our environments, for the agents that play the game itself and not the environment."""

import warnings
from typing import Any

from gamesenv import Game

_HARMLESS = {"OrderEnforcing", "PassiveEnvChecker", "OrderEnforcingWrapper", "AssertOutOfBoundsWrapper"}
"""They only check calls."""


def our_game(env: Any) -> Game | None:
    game = getattr(getattr(env, "unwrapped", None), "game", None)
    return game if isinstance(game, Game) else None


def warn_of_ignored_wrappers(env: Any, agent: str) -> None:
    names = []
    while env is not env.unwrapped:
        names.append(type(env).__name__)
        env = env.env
    if ignored := [name for name in names if name not in _HARMLESS]:
        warnings.warn(
            f"{agent} plays the game itself, so it ignores {', '.join(ignored)}. To keep the wrappers of a "
            "PettingZoo environment, pass gamesenv.from_pettingzoo(env).",
            stacklevel=4,
        )
