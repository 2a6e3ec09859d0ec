"""Opens the pickles of earlier releases: states, players, and environments in mid-game."""

from gamesenv.migrations import environments, moved_modules


def install() -> None:
    moved_modules.install()
    environments.install()
