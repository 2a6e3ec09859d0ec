"""Find the game behind an environment, for the agents that play the game directly and bypass its wrappers."""

from typing import Any

from gamesenv import Game

_HARMLESS = {
    *("OrderEnforcing", "PassiveEnvChecker", "OrderEnforcingWrapper", "AssertOutOfBoundsWrapper"),
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo", "CaptureStdoutWrapper"),
    *("ActionMasker", "TerminateIllegalWrapper"),
}
"""The wrappers that only check or record calls, or handle illegal actions, which these agents never take."""


def our_game(env: Any) -> Game | None:
    """Return the game of one of our environments, however it is wrapped, or None for any other object."""
    game = getattr(getattr(env, "unwrapped", None), "game", None)
    return game if isinstance(game, Game) else None


def wrappers_that_matter(env: Any) -> list[str]:
    """Return the class names of those wrappers around `env` that may change the game."""
    names = []
    while env is not env.unwrapped:
        names.append(type(env).__name__)
        env = env.env
    return [name for name in names if name not in _HARMLESS]
