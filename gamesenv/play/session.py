"""`GameSession`: one game between people and players, with every position that it has passed through."""

from collections.abc import Sequence

from gamesenv.core import notation
from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State, replay_states
from gamesenv.core.rows import SECRET
from gamesenv.core.seeding import Seed
from gamesenv.players.base import Player
from gamesenv.records import pgn


class GameSession:
    """A seat holds a player, or None for a person. Forced passes are made for everyone."""

    def __init__(self, game: Game, seats: Sequence[Player | None], record: str = "", seed: Seed = None) -> None:
        if len(seats) != game.num_players:
            raise GamesenvError(f"{game} has {game.num_players} seats, got {len(seats)}.")
        self.game = game
        self.seats = list(seats)
        self._secret = game.draw_secret(seed)
        self.states = replay_states(game, record, self._secret)
        if game.hides_chance:
            self._secret = int(notation.parse(game, record).tags.get("seed", self._secret))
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
        action = state.action(move)
        if not state.is_legal(action):
            name = self.game.moves[state.mover][action]
            raise GamesenvError(f"{short_repr(name)} cannot be played. {self.game.refusal(state, action)}")
        self.states.append(state.play(action))
        self._make_passes()

    def undo_point(self) -> int | None:
        """The latest earlier ply at which a person had a move. If no person plays, anyone's move will do."""
        only_players = all(self.seats)
        for ply in reversed(range(len(self.states) - 1)):
            by_person = self.seats[self.states[ply].mover] is None
            was_pass = self.states[ply + 1].history[-1] == "pass"
            if (by_person or only_players) and not was_pass:
                return ply
        return None

    def undo(self) -> None:
        ply = self.undo_point()
        if ply is None:
            raise GamesenvError("There is no move to take back.")
        del self.states[ply + 1 :]

    def last_moves_in_words(self, ply: int) -> list[str]:
        """The latest move up to a ply, and the passes since, in words."""
        told: list[str] = []
        for index in range(ply, 0, -1):
            name = self.game.seat_names[self.states[index - 1].mover]
            move = self.states[index].history[-1]
            told.insert(0, f"{name} has no move and passes." if move == "pass" else f"{name} played {move}.")
            if move != "pass":
                break
        return told

    def record(self) -> str:
        """The game so far as PGN. It tells a secret only once the game has shown it."""
        if not self.game.compiled:
            return pgn.write(self.state, self._secret, {})
        start = self.states[0]
        usual_starts = [self.game.start_state(secret) for secret in range(self.game.secrets)]
        if start in usual_starts:
            tags = {}
            secret = usual_starts.index(start)
        else:
            tags = {"Position": start.text()}
            secret = int(start.row[SECRET]) - 1  # Below zero if the position holds none.
        is_revealed = secret >= 0 and not self.state.has_secret
        return pgn.write(self.state, secret if is_revealed else None, tags)
