"""The moves of the games in flight, which become training examples when their games end."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import kernel
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Flags, Floats, Ints, Rows
from gamesenv.search.margins import final_margins
from gamesenv_agents.alphazero.examples import Examples, Policies
from gamesenv_agents.alphazero.self_play.moves import Moves
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.runs.checkpoints import Checkpoint


class _Notes(NamedTuple):
    """What the log knows about each move beside its example. The fields are those of `Moves`."""

    slots: Ints
    movers: Ints
    use_search_value: Flags
    done: Flags


@kernel
def _compact(counts: NDArray[np.int32], padded: NDArray[np.float32], compact: NDArray[np.float32]) -> None:
    """Copy the first `counts[i]` entries of each row i of `padded` to `compact`, one row after another."""
    end = 0
    for index in range(len(counts)):
        for number in range(counts[index]):
            compact[end + number] = padded[index, number]
        end += counts[index]


@kernel
def _back_up(
    notes: _Notes, values: NDArray[np.float32], results: Floats, weight: float, discount: float, ends: Ints, later: Ints
) -> None:
    """Replace the search's values in each finished game by TD(lambda) targets.

    Going back from a game's end, `target = weight * discount * next target + (1 - weight) * search value`.

    Args:
        notes: The log, in which the moves of each slot are in the order of play.
        values: The search's values by seat, and then the margin of seat 0.
        results: The same columns for the end of each finished game, in the order of the log.
        weight: The setting `outcome_weight`.
        discount: The discount for each ply.
        ends: This receives each move's game as an index into `results`, or -1 if that game goes on.
        later: Scratch space with -1 for each slot. It holds the index of the slot's next move.
    """
    finished = len(results)
    for move in range(len(ends) - 1, -1, -1):
        following = later[notes.slots[move]]
        later[notes.slots[move]] = move
        finished -= notes.done[move]
        ends[move] = finished if notes.done[move] else ends[following] if following >= 0 else -1
        if ends[move] < 0 or notes.use_search_value[move]:
            continue
        for column in range(values.shape[1]):
            target = results[finished, column] if notes.done[move] else values[following, column]
            values[move, column] += weight * (discount * target - values[move, column])


def _signs(movers: Ints) -> Ints:
    """Return +1 for seat 0 and -1 for seat 1: the factor between seat 0's margin and the mover's."""
    return 1 - 2 * movers


class GameLog:
    """Holds the moves of unfinished games, and hands out the examples of each game when it ends."""

    def __init__(self, simulator: Simulator, settings: AlphaZeroSettings, targets: Targets) -> None:
        self._simulator = simulator
        self._settings = settings
        self._targets = targets
        self._examples = Examples.none(simulator, simulator.seats + 1)
        """The waiting positions. Their values are as in `Moves`."""
        self._notes = _Notes(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, bool), np.empty(0, bool))

    def _append(self, moves: Moves) -> None:
        games, plies = moves.done.shape
        flat = Moves._make(array.reshape(games * plies, *array.shape[2:]) for array in moves)
        probabilities = np.empty(flat.counts.sum(), np.float32)
        _compact(flat.counts, flat.probabilities, probabilities)
        policies = Policies(flat.counts, probabilities.astype(np.float16))
        new = Examples(self._simulator.pack(flat.before), policies, flat.values)
        notes = np.arange(games).repeat(plies), self._simulator.movers(flat.before), flat.use_search_value, flat.done
        self._examples = Examples.joined([self._examples, new])
        self._notes = _Notes._make(map(np.concatenate, zip(self._notes, notes, strict=True)))

    def _results(self, ends: Rows) -> Floats:
        """Return each seat's return and the margin of seat 0 in these last positions."""
        status = self._simulator.status(ends)
        margins = final_margins(self._simulator.game, ends) if self._settings.margins else 0.0
        return np.column_stack([status.returns, margins * _signs(status.movers)])

    def add(self, moves: Moves) -> Examples:
        """Log an iteration, and return the examples of the games that have ended in it.

        The values of an example start with the mover's seat.
        """
        settings = self._settings
        seats = self._simulator.seats
        last_positions = moves.after[moves.done]
        further = self._targets.of_ends(self._simulator.states(last_positions)) if self._targets.size else None
        self._append(moves)
        ends = np.empty(len(self._notes.slots), np.int64)
        weights = float(settings.outcome_weight), float(settings.discount)
        later = np.full(len(moves.done), -1, np.int64)
        _back_up(self._notes, self._examples.values, self._results(last_positions), *weights, ends, later)

        ready = ends >= 0
        finished = self._examples.where(ready)
        movers = self._notes.movers[ready]
        self._examples = self._examples.where(~ready)
        self._notes = _Notes._make(array[~ready] for array in self._notes)

        columns: list[NDArray[Any]] = [
            np.take_along_axis(finished.values, (movers[:, None] + np.arange(seats)) % seats, axis=1)
        ]
        if settings.margins:
            columns.append(finished.values[:, seats:] * _signs(movers[:, None]))
        if further is not None:
            columns.append(further[ends[ready], movers])
        return finished._replace(values=np.concatenate(columns, axis=1, dtype=np.float32))

    def checkpoint(self) -> Checkpoint:
        return {"examples": list(self._examples), "notes": list(self._notes[:-1])}

    def restore(self, checkpoint: Checkpoint, games: int) -> None:
        """Continue from a `checkpoint` of the first `games` slots.

        Raises:
            ValueError: If the checkpoint does not fit the game.
        """
        examples = Examples.restored(checkpoint["examples"], self._simulator)
        slots, movers, use_search_value = checkpoint["notes"]
        notes = _Notes(
            slots.astype(np.int64), movers.astype(np.int64), use_search_value != 0, np.zeros(len(slots), bool)
        )
        count = len(examples.values)
        if examples.values.shape != (count, self._simulator.seats + 1) or any(each.shape != (count,) for each in notes):
            raise ValueError("the stored moves of the games in flight do not fit together")
        if (notes.slots < 0).any() or not np.isin(notes.movers, range(self._simulator.seats)).all():
            raise ValueError("a stored move belongs to no game or seat")
        kept = notes.slots < games
        self._examples = examples._replace(values=examples.values.astype(np.float32)).where(kept)
        self._notes = _Notes._make(array[kept] for array in notes)
