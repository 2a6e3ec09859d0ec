"""OpenSpiel's bots as players.

A bot may keep its own copy of the game, and expects to be restarted and then told of every action. Our callers may ask
about any position in any order, so the bot is brought up to date before each move.
"""

import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast
from weakref import WeakKeyDictionary

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.games.openspiel.game import OpenSpielGame, OpenSpielState
from gamesenv.games.openspiel.requirements import import_pyspiel
from gamesenv.players.base import Player, require_live

_ASKING = threading.RLock()
_FOLLOWED: WeakKeyDictionary[Any, tuple[Game, Any]] = WeakKeyDictionary()
"""The game and the `pyspiel.State` that each bot believes it is in. It is global because players may share a bot."""
_NOTHING_FOLLOWED: tuple[Any, Any] = None, None


def is_bot(value: object) -> bool:
    """Return whether `value` is a `pyspiel.Bot`, without importing OpenSpiel."""
    pyspiel = sys.modules.get("pyspiel")
    return pyspiel is not None and isinstance(value, pyspiel.Bot)


def _restart(bot: Any, start: Any) -> None:
    """Restart a bot in both of the ways that OpenSpiel's own loops use, since a bot in Python may define only one."""
    bot.restart()
    if type(bot).restart_at is not import_pyspiel().Bot.restart_at:
        with suppress(NotImplementedError):
            bot.restart_at(start.clone())


def _is_for_another_seat(bot: Any, state: Any) -> bool:
    """Return whether the bot was made for a seat other than the mover's.

    A bot in C++ does not tell its seat, but then has an empty policy. Asking it for a move would crash the process.
    """
    if hasattr(bot, "player_id"):
        seat = bot.player_id() if callable(bot.player_id) else bot.player_id
        return seat is not None and seat != state.current_player()
    return type(bot) is import_pyspiel().Bot and bot.provides_policy() and not bot.get_policy(state)


class BotPlayer(Player):
    """A player that asks a `pyspiel.Bot`. The bot draws from its own random generator, and not from `rng`.

    Args:
        game: A game from `from_openspiel`.
        bots: The bot for each seat. One bot may play several seats.

    Raises:
        GamesenvError: If the game is not from OpenSpiel.
    """

    def __init__(self, game: Game, bots: Mapping[int, Any]) -> None:
        super().__init__()
        if not isinstance(game, OpenSpielGame):
            raise GamesenvError(f"An OpenSpiel bot needs a game from gamesenv.from_openspiel, got {game}.")
        self.game = game
        self.bots = dict(bots)
        self.name = type(next(iter(bots.values()))).__name__

    @property
    def plays_one_game_at_a_time(self) -> bool:
        return True

    def _catch_up(self, bot: Any, history: list[int]) -> Any:
        """Tell the bot of the actions in `history` that it has not seen, and return the state that they lead to."""
        game, followed = _FOLLOWED.pop(bot, _NOTHING_FOLLOWED)
        seen = followed.history() if game == self.game else None
        if seen is None or history[: len(seen)] != seen:
            followed = self.game.definition.source.new_initial_state()
            seen = []
            _restart(bot, followed)
        for action in history[len(seen) :]:
            mover = followed.current_player()
            if mover in self.bots and self.bots[mover] is bot and bot.provides_force_action():
                bot.force_action(followed.clone(), action)
            else:
                bot.inform_action(followed.clone(), mover, action)
            followed.apply_action(action)
        return followed

    def act(self, state: State) -> int:
        self.game.check_own([require_live(state)])
        bot: Any = self.bots.get(state.mover)
        with _ASKING:
            followed = (
                None if bot is None else self._catch_up(bot, cast(OpenSpielState, state).position.state.history())
            )
            if followed is None or _is_for_another_seat(bot, followed):
                raise GamesenvError(
                    f"The OpenSpiel bot {self} was not made for seat {state.mover}. Pass a dict with a bot for each "
                    "seat, like {0: first_bot, 1: second_bot}."
                )
            action: int = bot.step(followed.clone())
            if state.is_legal(action):  # A bot assumes that its own action is played.
                followed.apply_action(action)
                _FOLLOWED[bot] = self.game, followed
        return action
