"""`GameSession`: one game between people and players, with every position that it has passed through."""

from collections.abc import Mapping, Sequence

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State, notation
from gamesenv.core.game.game import replay_states
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator.rows import SECRET
from gamesenv.players.base import Player
from gamesenv.records import pgn

_MOST_NEWS = 5
"""The most plies that `GameSession.news` goes back. One turn can hold many more moves, such as rolls of a die."""


class GameSession:
    """One game between people and computer players, with undo and redo. Forced passes are played automatically.

    Args:
        game: The game to play.
        seats: The player in each seat, or None for a person.
        record: The record of a game to continue from.
        seed: The seed of the game's chance.
    """

    def __init__(self, game: Game, seats: Sequence[Player | None], record: str = "", seed: Seed = None) -> None:
        if len(seats) != game.num_players:
            raise GamesenvError(f"{game} has {game.num_players} seats, got {len(seats)}.")
        self.game = game
        self.seats = list(seats)
        self.undone: list[list[str]] = []
        """The moves that each `undo` took back, with the latest undo last. A new move clears the list."""
        self._secret = game.draw_secret(seed)
        self.states = replay_states(game, record, self._secret)
        self._secret = secret_of(game, notation.parse(game, record).tags, self._secret)
        self._make_passes()

    @property
    def state(self) -> State:
        return self.states[-1]

    @property
    def player_to_move(self) -> Player | None:
        """The computer player whose turn it is, or None if a person is to move or the game is over."""
        return None if self.state.done else self.seats[self.state.mover]

    def _make_passes(self) -> None:
        while self.state.legal_moves() == ["pass"]:
            self.states.append(self.state.play("pass"))

    def play(self, move: str | int) -> None:
        """Play a move, given by name or action number, and any forced passes. Raise `GamesenvError` if illegal."""
        state = self.state
        if state.done:
            raise GamesenvError("The game is over.")
        action = state.action(move)
        if not state.is_legal(action):
            name = self.game.moves[state.mover][action]
            raise GamesenvError(f"{short_repr(name)} cannot be played. {self.game.refusal(state, action)}")
        self.states.append(state.play(action))
        self.undone = []
        self._make_passes()

    def play_label(self, label: str) -> None:
        """Play the move that the board shows under this label, or that has this name.

        Names are not accepted where the board shows other numbers, because a person would mean those.
        """
        state = self.state
        label = notation.normalize_text(label)
        if self.game.reads_labels:
            self.play(label)
            return
        label = label.lower()
        by_label = {self.game.move_label(state, move): move for move in state.legal_moves()}
        if label not in by_label and any(shown != move and shown.isdecimal() for shown, move in by_label.items()):
            raise GamesenvError(f"{short_repr(label)} cannot be played. Choose from: {', '.join(by_label)}.")
        self.play(by_label.get(label, label))

    def _is_forced_pass(self, ply: int) -> bool:
        return self.states[ply].legal_moves() == ["pass"]

    def _is_persons_move(self, ply: int) -> bool:
        """Return whether a person made a move other than a forced pass in `states[ply]`.

        If no seat holds a person, every player's moves count.
        """
        by_person = self.seats[self.states[ply].mover] is None
        return (by_person or all(self.seats)) and not self._is_forced_pass(ply)

    def undo_point(self) -> int | None:
        """Return the ply that `undo` goes back to, which is where a person last moved, or None if there is none."""
        return next(filter(self._is_persons_move, reversed(range(len(self.states) - 1))), None)

    def undo(self) -> None:
        ply = self.undo_point()
        if ply is None:
            raise GamesenvError("There is no move to take back.")
        self.undone.append(list(self.state.history[ply:]))
        del self.states[ply + 1 :]

    def redo(self) -> None:
        if not self.undone:
            raise GamesenvError("There is no move to bring back.")
        for move in self.undone.pop():
            self.states.append(self.state.play(move))

    def _in_words(self, ply: int) -> str:
        """Return a sentence that describes the move made in `states[ply]`."""
        state = self.states[ply]
        name = self.game.seat_names[state.mover]
        move = self.states[ply + 1].history[-1]
        return (
            f"{name} has no move and passes."
            if self._is_forced_pass(ply)
            else f"{name} {self.game.describe_move(state, move)}."
        )

    def _last_move(self, ply: int) -> int:
        """Return the index of the last state before `states[ply]` in which the move was not a forced pass."""
        return next((index for index in reversed(range(ply)) if not self._is_forced_pass(index)), 0)

    def last_moves_in_words(self, ply: int) -> list[str]:
        """Return sentences that describe the last move before `states[ply]`, and any forced passes that followed it."""
        return [self._in_words(index) for index in range(self._last_move(ply), ply)]

    def _plies_in_the_news(self, ply: int) -> range:
        """Return the plies before `states[ply]` that a person may not have seen: all since that person's last move."""
        last_move = self._last_move(ply)
        own = next(filter(self._is_persons_move, reversed(range(ply))), -1)
        return range(min(max(own + 1, ply - _MOST_NEWS), last_move), ply)

    def news(self, ply: int) -> list[str]:
        """Return a sentence for each move and forced pass since a person last moved, up to `states[ply]`.

        If that person made the last move, the sentences start with it.
        """
        last_move = self._last_move(ply)
        return [
            f"{self.game.seat_names[self.states[index].mover]} had no move and passed."
            if index < last_move and self._is_forced_pass(index)
            else self._in_words(index)
            for index in self._plies_in_the_news(ply)
        ]

    def news_has_a_pass(self, ply: int) -> bool:
        """Return whether `news` tells of a forced pass."""
        return any(map(self._is_forced_pass, self._plies_in_the_news(ply)))

    def record(self, names: Sequence[str] = ()) -> str:
        """Return the game so far as PGN, with the players' `names`. A secret is included only once it is revealed."""
        return record_of(self.states, self._secret, {f"Seat{seat}": name for seat, name in enumerate(names)})

    def whole_record(self, plies: int) -> str:
        """Return the first `plies` moves as PGN, including the secret. It is for storage, and no player may see it."""
        return record_of(self.states[: plies + 1], self._secret, {}, tells_secret=True)


def secret_of(game: Game, tags: Mapping[str, str], preferred: int) -> int:
    """Return the secret that a record with these tags gets, if the caller offers `preferred`."""
    return game.secrets_for({name: notation.normalize_text(value) for name, value in tags.items()}, preferred)[0]


def record_of(states: Sequence[State], secret: int, tags: Mapping[str, str], *, tells_secret: bool = False) -> str:
    """Return a game as one line of PGN.

    Args:
        states: Every state of the game, from its start.
        secret: The game's secret. In a game with a `secret_option`, it is read from the start position instead.
        tags: Further tags to write.
        tells_secret: If True, write the start position's secret even if the game has not revealed it yet.
    """
    start = states[0]
    end = states[-1]
    game = start.game
    if game.has_chance and not game.secret_option:
        is_set_up = start != game.start_state(secret) and type(game).parse_row is not Game.parse_row
        return pgn.write(end, secret, {"Position": start.text(), **tags} if is_set_up else tags)
    usual_starts = [game.start_state(each) for each in range(len(game.start_odds))]
    if start in usual_starts:
        secret = usual_starts.index(start)
    else:
        tags = {"Position": start.text(), **tags}
        secret = int(start.row[SECRET]) - 1  # This is -1 if the position has no secret.
    is_told = secret >= 0 and (tells_secret or not end.has_secret)
    return pgn.write(end, secret if is_told else None, tags)
