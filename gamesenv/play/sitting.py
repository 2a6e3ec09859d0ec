"""`Sitting`: one game between people and players, with every position that it has passed through."""

from collections.abc import Sequence

from gamesenv.errors import GamesenvError, quoted
from gamesenv.games import records
from gamesenv.games.game import Game, Seed
from gamesenv.games.rows import SECRET
from gamesenv.games.state import State
from gamesenv.players.base import Player


class Sitting:
    """A seat holds a player, or None for a person. Forced passes are made for everyone."""

    def __init__(self, game: Game, seats: Sequence[Player | None], record: str = "", seed: Seed = None) -> None:
        if len(seats) != game.num_players:
            raise GamesenvError(f"{game} has {game.num_players} seats, got {len(seats)}.")
        self.game, self.seats = game, list(seats)
        self.states = records.unfold(game, record, game.draw_secret(seed))
        self._make_passes()

    @property
    def state(self) -> State:
        return self.states[-1]

    @property
    def player_to_move(self) -> Player | None:
        return None if self.state.done else self.seats[self.state.mover]

    def _make_passes(self) -> None:
        while self.state.legal_moves() == ["pass"]:
            self.states.append(self.state.play("pass"))

    def play(self, move: str | int) -> None:
        state = self.state
        if state.done:
            raise GamesenvError("The game is over.")
        if not state.is_legal(action := state.action(move)):
            name = self.game.moves[state.mover][action]
            raise GamesenvError(f"{quoted(name)} cannot be played. {self.game.refusal(state, action)}")
        self.states.append(state.play(action))
        self._make_passes()

    def undo_point(self) -> int | None:
        """The latest earlier ply at which a person had a move; or anyone, if no person plays."""
        nobody = all(self.seats)
        for ply in reversed(range(len(self.states) - 1)):
            if (nobody or self.seats[self.states[ply].mover] is None) and self.states[ply + 1].history[-1] != "pass":
                return ply
        return None

    def undo(self) -> None:
        if (ply := self.undo_point()) is None:
            raise GamesenvError("There is no move to take back.")
        del self.states[ply + 1 :]

    def news(self, ply: int) -> list[str]:
        """The latest move up to a ply, and the passes since, in words."""
        told: list[str] = []
        for index in range(ply, 0, -1):
            name, move = self.game.seat_names[self.states[index - 1].mover], self.states[index].history[-1]
            told.insert(0, f"{name} has no move and passes." if move == "pass" else f"{name} played {move}.")
            if move != "pass":
                break
        return told

    def record(self) -> str:
        """It tells a secret only once the game has shown it."""
        start, starts = self.states[0], {State(self.game, self.game.start_row(n)): n for n in range(self.game.secrets)}
        secret = starts.get(start, int(start.row[SECRET]) - 1)
        tags = {} if start in starts else {"Position": start.text()}
        return records.write(self.state, None if secret < 0 or self.state.row[SECRET] else secret, tags)
