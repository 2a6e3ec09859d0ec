"""The summary of a reviewed game: what decided it, and how often each seat played a best move."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from gamesenv.core.game import State
from gamesenv.core.game.verdicts import verdicts
from gamesenv.players.chances import stakes_of
from gamesenv.players.review import JudgedMove
from gamesenv.search.exact.graph.graph_values import TOLERANCE

# An estimate is never certain, so these shares of an even chance of winning say what it counts as.
_STILL_OPEN = 0.7
_PROBABLY_LOST = 0.5
_HOPELESS = 0.2


class Findings(NamedTuple):
    """Everything that the judges have found out about a game."""

    states: Sequence[State]
    moves: Sequence[JudgedMove]
    """The judged moves of all seats, in order."""
    mistakes: Sequence[JudgedMove]
    values: Mapping[int, Sequence[float]]
    """Each seat's value in the judged positions and in the final one, by the position's index."""
    first_exact: int
    """The index of the first position that the solver judged. It judged all the later ones too."""
    agent_name: str


class Lesson(NamedTuple):
    """The opening sentence of a review, and the move that it is about, if any."""

    text: str
    move: JudgedMove | None = None


def _costliest(moves: Sequence[JudgedMove]) -> JudgedMove | None:
    """Return the move that lost the most value, taking the last of equals, or None if no move lost any."""
    worst = max(reversed(moves), key=lambda move: move.value_lost, default=None)
    return worst if worst and worst.value_lost > TOLERANCE else None


class _Loss:
    """The course of a finished game, from the point of view of a seat that lost it."""

    def __init__(self, findings: Findings, seat: int) -> None:
        end = findings.states[-1]
        stakes = stakes_of(end.game)
        self._findings = findings
        self._name = end.game.seat_names[seat]
        self._own = [move for move in findings.moves if move.seat == seat and move.better]
        self._values = {index: values[seat] for index, values in sorted(findings.values.items())}
        self._final = end.returns[seat]
        self._even = fmean(end.returns) if len(end.returns) > 1 else 0.0
        self._is_win_or_lose = stakes is not None and stakes.result(self._final) == "a loss"
        is_exact = all(move.ply > findings.first_exact for move in findings.moves)
        self._by_whom = "" if is_exact else f", by {findings.agent_name}'s estimate"
        # A mistake from which the seat recovered did not lose the game, so only what follows this position can have.
        even = (index for index, value in self._values.items() if self._standing(value) > 1 - TOLERANCE)
        self._last_even = max(even, default=min(self._values))
        self._since = [move for move in self._own if move.ply > self._last_even]

    def _standing(self, value: float | None) -> float:
        """Return a value on a scale on which 0 is this loss and 1 is an even game."""
        return ((value or 0.0) - self._final) / (self._even - self._final)

    def _deciding_move(self) -> Lesson | None:
        """Return the move that turned an open game into one that was lost and stayed lost, if there is one."""
        for move in reversed(self._since if self._is_win_or_lose else []):
            before, after = self._standing(move.value_before), self._standing(move.value_after)
            if move.ply > self._findings.first_exact:
                if before > 1 - TOLERANCE and after < TOLERANCE:
                    return Lesson(f"Move {move.ply} decided the game.", move)
            elif before >= _STILL_OPEN and after <= _PROBABLY_LOST and move in self._findings.mistakes:
                return Lesson(f"Move {move.ply} probably decided the game.", move)
        return None

    def _luck(self) -> Lesson | None:
        """Return the lesson that chance decided the game, if the seat's own moves explain less than half its fall."""
        states = self._findings.states
        fall = self._values[self._last_even] - self._final
        moves = states[-1].history[len(states[0].history) :]
        plies = range(self._last_even, len(moves))
        chance_events = [ply for ply in plies if len(states[ply].odds(states[ply].action(moves[ply]))) > 1]
        if not chance_events or sum(move.value_lost for move in self._since) >= fall / 2 - TOLERANCE:
            return None
        secret = states[0].game.secret_option
        how = f"{f'The hidden {secret}' if secret else 'Chance'} went against {self._name}"
        if len(chance_events) == 1:
            how += f" at move {chance_events[0] + 1}"
        worst = _costliest([move for move in self._own if move in self._findings.mistakes])
        also = f" {self._name}'s costliest mistake was move {worst.ply}." if worst else ""
        return Lesson(f"Luck decided the game{self._by_whom}. {how}.{also}")

    def _never_had_a_chance(self) -> Lesson | None:
        limit = _HOPELESS if self._by_whom else TOLERANCE
        if any(self._standing(value) > limit for value in self._values.values()):
            return None
        rivals = "the best play" if self._findings.states[0].game.num_players <= 2 else "rivals who all work together"
        return Lesson(f"{self._name} was lost from the start against {rivals}{self._by_whom}.")

    def lesson(self) -> Lesson:
        if found := self._deciding_move() or self._never_had_a_chance() or self._luck():
            return found
        mistakes = [move for move in self._own if move in self._findings.mistakes]
        worst = _costliest([move for move in mistakes if move in self._since]) or _costliest(mistakes)
        if worst:
            return Lesson(f"Move {worst.ply} was {self._name}'s costliest mistake.", worst)
        if worst := _costliest(self._since):
            return Lesson(f"{self._name} lost little by little. Move {worst.ply} cost the most.", worst)
        return Lesson(f"No single move explains why {self._name} lost{self._by_whom}.")


def lesson(findings: Findings, people: Sequence[int]) -> Lesson:
    """Return the explanation of a game's result, or else name its costliest mistake.

    Only the solver says that a move decided the game. It does so if the move turned a position that was at least even
    into one that was certainly lost, and the seat never got back to even.

    Args:
        findings: The findings of a finished review.
        people: The seats of the human players. The lesson is about one of them if one has lost.
    """
    end = findings.states[-1]
    losers = [seat for seat, verdict in enumerate(verdicts(end.returns)) if end.done and verdict < 0]
    if losers and findings.moves:
        return _Loss(findings, next((seat for seat in losers if seat in people), losers[0])).lesson()
    mistakes = findings.mistakes
    worst = _costliest(mistakes) or max(mistakes, key=lambda move: move.score_lost or 0, default=None)
    return Lesson(f"Move {worst.ply} cost the most." if worst else "", worst)


def best_moves(states: Sequence[State], moves: Sequence[JudgedMove]) -> tuple[int, int]:
    """Return how many of `moves` were best moves, and how many were counted. Forced moves are not counted."""
    chosen = [move for move in moves if len(states[move.ply - 1].legal_actions()) > 1]
    return sum(not move.better for move in chosen), len(chosen)
