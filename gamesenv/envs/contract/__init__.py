"""The contract that every game must satisfy, as checks that run on built-in games and on users' games alike.

A check is a function that takes a game and raises if the game fails. Its name is used in the error message.
"""

import warnings
from collections.abc import Callable

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.python_games.checked_rules import CheckedRules
from gamesenv.games.catalog import as_game, is_registered

Check = Callable[[Game], None]


def all_checks(has_kernels: bool = True) -> list[Check]:
    """Return the checks for a game with kernels or, if `has_kernels` is false, for a game written in Python.

    The checks of the rules come first, because the others could crash on kernels that write out of bounds.
    """
    from gamesenv.envs.contract import appearance_checks, kernel_checks, python_checks, single, vector

    own = kernel_checks.KERNEL_CHECKS if has_kernels else python_checks.CHECKS
    return [*own, *kernel_checks.CHECKS, *appearance_checks.CHECKS, *single.CHECKS, *vector.CHECKS]


def check_game(game: Game | str) -> None:
    """Test a registered game's rules and all its environments.

    Args:
        game: A registered game, or its name.

    Raises:
        GamesenvError: If the game is not registered, or at the first check that it fails. The message names the check
            and, for a fault in the rules, the moves that lead to it.
    """
    game = as_game(game)
    if not is_registered(game):
        raise GamesenvError(f"Register {game} first: the checks make its environments by name.")
    for check in all_checks(not isinstance(game, CheckedRules)):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                check(game)
        except Exception as error:
            promise = check.__name__.replace("_", " ")
            raise GamesenvError(f"{game} breaks the promise that {promise}: {error or type(error).__name__}") from error
