"""The migration of environments that versions 0.1.0 and 0.3.0 pickled in the middle of a game."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from gamesenv.core.game import State
from gamesenv.envs.base import UNLIMITED, BaseGameEnv, episode_options
from gamesenv.envs.episodes import arrays
from gamesenv.envs.episodes.batch import Batch
from gamesenv.envs.episodes.episode import Episode
from gamesenv.players.base import Player
from gamesenv.players.baselines import RandomPlayer


def _put_game(batch: Batch, index: int, state: State, seat: int, seated: Mapping[int, Player], steps: int) -> None:
    """Load a game in progress, which earlier releases stored as a `State`, into slot `index` of `batch`."""
    games = batch.games
    games.rows[index] = state.row
    games.masks[index] = state.action_mask()
    batch._chosen_starts[index] = state
    status = games.status[index]
    status[[arrays.CHOSEN, arrays.REPLY, arrays.SEAT, arrays.STEPS]] = True, arrays.NO_REPLY, seat, steps
    status[arrays.PHASE] = arrays.OVER if state.done or steps >= batch.setup.max_steps else arrays.READY
    members = batch.opponent_set.members
    first = batch.opponent_set.spans[status[arrays.OPPONENT], 0]
    for other, player in seated.items():
        status[arrays.SEATED + other] = members.index(player) if player in members else first
    batch._memories[index] = dict(seated)
    batch.ready = True


def _restore_environment(env: BaseGameEnv, stored: dict[str, Any]) -> None:
    """Restore a pickled environment, and build its `Episode` if it was pickled without one."""
    vars(env).update(stored)
    if "_episode" in stored:
        return
    game = env.game
    is_aec = "possible_agents" in stored
    fixed_seat = stored.get("_fixed_seat")
    cycles = stored.get("max_cycles")
    options = episode_options(
        game,
        "random" if fixed_seat is None else fixed_seat,
        stored["illegal"],
        stored["opening_plies"],
        cycles and min(cycles * game.num_players, UNLIMITED),
        arrays.DISABLED,
        self_play=is_aec,
    )
    env._episode = episode = Episode(game, stored.get("_opponent", RandomPlayer()), options)
    episode.watcher = env._show if env.render_mode == "human" else None
    if state := stored["_state"]:
        seat = state.mover if is_aec else stored["seat"]
        _put_game(episode, 0, state, seat, stored.get("_seated", {}), stored.get("_plies", 0))
        episode.board[...] = state.observation(seat)
        vars(env)["_mover"] = f"player_{state.mover}"


def _restore_batch(batch: Batch, stored: dict[str, Any]) -> None:
    """Restore a pickled `Batch`, converting the attributes that earlier releases named differently."""
    if "lineup" in stored:
        stored["opponent_set"] = stored.pop("lineup")
    if "_chosen_starts" not in stored:  # Earlier releases kept a start, or the moves to it, for each possible secret.
        game, games = stored["game"], stored["games"]
        histories = stored.pop("_earlier_moves", {}) | {
            index: [start.history for start in starts] for index, starts in stored.pop("_begun_from", {}).items()
        }
        stored["_chosen_starts"] = {
            index: game.state_at(games.rows[index].copy(), each[games.status[index, arrays.START] % len(each)])
            for index, each in histories.items()
        }
    vars(batch).update({"_memories": {}, **stored})


class StateBatch(Batch):
    """The class that earlier releases pickled for a vector environment of a Python game. It unpickles as a `Batch`."""

    def __setstate__(self, stored: dict[str, Any]) -> None:
        episodes: list[SimpleNamespace] = stored["_episodes"]
        self.__class__ = Batch  # type: ignore[assignment]
        Batch.__init__(self, stored["game"], stored["size"], episodes[0].opponent, stored["_options"])
        self.rng = stored["rng"]
        for opponent in {id(episode.opponent): episode.opponent for episode in episodes}.values():
            self.set_opponent(opponent, np.flatnonzero([episode.opponent is opponent for episode in episodes]))
        for index, episode in enumerate(episodes):
            self.games.streams[index] = self.game.simulator.borrow_stream(episode.rng)
            _put_game(self, index, episode.state, episode.seat, episode.seated, episode.steps)
        self.ready = stored["ready"]


def install() -> None:
    """Add the `__setstate__` methods that convert old pickles to `BaseGameEnv` and `Batch`."""
    BaseGameEnv.__setstate__ = _restore_environment  # type: ignore[attr-defined]
    Batch.__setstate__ = _restore_batch  # type: ignore[attr-defined]
