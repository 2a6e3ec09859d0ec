"""The game behind one of our environments, for the agents that play the game itself and not the environment."""

from typing import Any

from gamesenv import Game

_HARMLESS = {
    *("OrderEnforcing", "PassiveEnvChecker", "OrderEnforcingWrapper", "AssertOutOfBoundsWrapper"),
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo", "CaptureStdoutWrapper"),
    *("ActionMasker", "TerminateIllegalWrapper"),
}
"""They only check or record calls, or deal with illegal actions, which these agents never take."""


def our_game(env: Any) -> Game | None:
    game = getattr(getattr(env, "unwrapped", None), "game", None)
    return game if isinstance(game, Game) else None


def wrappers_that_matter(env: Any) -> list[str]:
    """The names of those that may change the game."""
    names = []
    while env is not env.unwrapped:
        names.append(type(env).__name__)
        env = env.env
    return [name for name in names if name not in _HARMLESS]
