"""What every game promises, as checks that run on ours and on a user's own alike."""

import warnings
from collections.abc import Callable

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.games.catalog import as_game, is_registered

Check = Callable[[Game], None]


def all_checks(compiled: bool = True) -> list[Check]:
    """The rules' first: the others would crash on rules that write out of bounds."""
    from gamesenv.envs.contract import kernel_checks, python_checks, single, vector

    own = kernel_checks.KERNEL_CHECKS if compiled else python_checks.CHECKS
    return [*own, *kernel_checks.CHECKS, *single.CHECKS, *vector.CHECKS]


def check_game(game: Game | str) -> None:
    """Test a registered game's rules and all its environments.

    Raises:
        GamesenvError: At the first promise that the game breaks, with the moves that lead there.
    """
    game = as_game(game)
    if not is_registered(game):
        raise GamesenvError(f"Register {game} first: the checks make its environments by name.")
    for check in all_checks(game.simulator.is_compiled):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                check(game)
        except Exception as error:
            promise = check.__name__.replace("_", " ")
            raise GamesenvError(f"{game} breaks the promise that {promise}: {error or type(error).__name__}") from error
