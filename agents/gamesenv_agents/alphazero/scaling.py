"""Fits the shape of an iteration to the number of actors, and to the way in which the network is evaluated.

A game's default settings describe two actors. More actors must not mean more games in flight, because the longer a game
takes in updates, the staler its examples are. So the games are shared out, and only the batch grows.
"""

import math
from collections.abc import Collection
from typing import Any

from gamesenv import Game
from gamesenv.core.system import workers
from gamesenv_agents.alphazero.inference import is_compiled
from gamesenv_agents.alphazero.settings import AlphaZeroSettings

_USUAL_ACTORS = 2
_MOST_ACTORS = 64
_COMPILED_GAMES = 32
"""The number of games in flight with a compiled network. It gains nothing from batches, and few games are fresher."""
_FEWEST_COMPILED_GAMES = 2
"""The fewest games for each actor with a compiled network, so that the threads can even out their work."""
_SMALLEST_BATCH_OF_LEAVES = 16
ON_A_GPU = {"actors": 8, "games": 512, "plies": 4}
"""The shape that keeps a GPU busy: while it evaluates some actors' leaves, the others grow their trees."""
_BATCH_FACTOR_ON_A_GPU = 4


def _batch_factor(actors: int) -> int:
    """Return 1 for up to 7 actors, 2 for up to 31, and then 4. A larger batch can be split among more threads."""
    return 1 if actors < 8 else 2 if actors < 32 else 4


def _games_per_actor(settings: AlphaZeroSettings, game: Game) -> int:
    if is_compiled(game, settings):
        wanted = max(math.ceil(_COMPILED_GAMES / settings.actors), _FEWEST_COMPILED_GAMES)
    else:
        wanted = max(math.ceil(settings.games * _USUAL_ACTORS / settings.actors), _SMALLEST_BATCH_OF_LEAVES)
    return min(wanted, settings.games)


def fitted(
    settings: AlphaZeroSettings, given: Collection[str], game: Game, device: str, uses_all_cores: bool
) -> AlphaZeroSettings:
    """Return the settings with an iteration that suits their actors and the network.

    Args:
        settings: The user's settings, on top of the game's defaults.
        given: The names of the user's settings, which are left as they are.
        game: The game.
        device: The type of the torch device, such as "cpu".
        uses_all_cores: If true, the default is an actor for each core. Otherwise the machine plays no part.
    """
    changes: dict[str, Any]
    if device == "cuda" and not is_compiled(game, settings) and not game.is_slow:
        factor = _BATCH_FACTOR_ON_A_GPU
        changes = dict(ON_A_GPU)
    else:
        if uses_all_cores and "actors" not in given and not game.is_slow:  # Rules in Python hold the GIL.
            settings = settings.model_copy(update={"actors": min(max(workers.cores(), _USUAL_ACTORS), _MOST_ACTORS)})
        factor = _batch_factor(settings.actors)
        changes = {}
        if "games" not in given and "plies" not in given:
            moves = math.ceil(factor / 2) * min(settings.actors, _USUAL_ACTORS) * settings.games * settings.plies
            games = _games_per_actor(settings, game)
            changes |= {"games": games, "plies": max(round(moves / (settings.actors * games)), 1)}
    if factor > 1 and "batch_size" not in given:  # Adam's rate goes with the square root of the batch size.
        rate = round(math.sqrt(factor) * settings.learning_rate, 8)
        changes |= {"batch_size": factor * settings.batch_size, "learning_rate": rate}
    return settings.model_copy(update={name: value for name, value in changes.items() if name not in given})
