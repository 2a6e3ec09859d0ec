"""Self-play: an actor plays a group of games in lockstep, and turns them into training examples."""

import copy
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator.rows import Flags, Floats, Ints, Mask, Rows
from gamesenv.players.baselines import AlphaBetaPlayer
from gamesenv.search.guided.roots import SearchResult
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv.search.margins import final_margins
from gamesenv_agents.alphazero.examples import Examples, Policies
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.runs.checkpoints import Checkpoint

_DETOUR_TEMPERATURE = 3.0
_RESIGN_CHANCE = 0.3
"""The probability of resigning at each ply of a decided game. Games that go on correct wrong values."""


def sample_actions(weights: NDArray[Any], rng: np.random.Generator) -> Ints:
    """Return a column index for each row of `weights`, drawn with a probability in proportion to its weight."""
    return np.asarray((weights / rng.exponential(size=weights.shape)).argmax(axis=1), np.int64)


def _signs(movers: Ints) -> Ints:
    """Return +1 for seat 0 and -1 for seat 1: the factor between seat 0's margin and the mover's."""
    return 1 - 2 * movers


SelfPlayResult = tuple[Examples, Counter[str]]
"""The examples of the games that ended in one iteration, and counts for the metrics."""


class _Ply(NamedTuple):
    """The record of one move in every game of the group. Each array has a row for each game."""

    examples: Examples
    """The positions before the move. Their values are the search's, by seat, and then any margin of seat 0."""
    movers: Ints
    use_search_value: Flags
    """True where the search's value is the value target as it stands.

    That is so if the value is proven, if the move was not the search's choice, or if the game was resigned.
    """
    done: Flags
    returns: Floats
    """The returns after the move, with the same columns as `examples.values`."""
    waiting: Flags
    """True where the example has not been handed out yet, because its game is still going on."""


class Actor:
    """Plays `settings.games` games side by side, and starts a new game whenever one ends."""

    def __init__(self, search: Search, settings: AlphaZeroSettings, targets: Targets, rng: np.random.Generator) -> None:
        self._targets = targets
        self._search = search
        self._no_search = Search(search.simulator, 0, search.settings)
        self._simulator = search.simulator
        self._settings = settings
        self._rng = rng
        self._positions = self._random_openings(draws=1)
        self._spare_openings = self._positions[:0]
        self._lengths = np.zeros(settings.games, np.int64)
        self._greedy = self._draw_greedy_seats(settings.games)
        self._history: list[_Ply] = []

    def _draw_greedy_seats(self, games: int) -> Flags:
        """Return flags of shape (games, seats) for the seats that the baseline `greedy` plays.

        With many seats, pure self-play learns to count on the others to stop the leader. Greedy rivals prevent that.
        """
        shape = games, self._simulator.seats
        chance = self._settings.greedy_seats
        if not chance:
            return np.zeros(shape, bool)
        draws = self._rng.random(shape)
        greedy = draws < chance
        greedy[np.arange(games), draws.argmax(axis=1)] = False  # One seat is always the agent's.
        return greedy

    def _greedy_actions(self, positions: Rows, stop: Ints) -> Ints:
        actions = np.zeros(len(positions), np.int64)
        seeds = self._rng.bit_generator.random_raw(len(positions))
        AlphaBetaPlayer(self._simulator.game, depth=1).search(positions, seeds, actions, stop)
        return actions

    def _random_openings(self, draws: int) -> Rows:
        """Return `draws` random openings for each game. Those of one game have the same length."""
        settings = self._settings
        plies = self._rng.integers(settings.opening_plies + 1, size=settings.games)
        has_opening = self._rng.random(len(plies)) < settings.opening_share
        return self._simulator.public(self._simulator.openings(np.repeat(plies * has_opening, draws), self._rng))

    def _level_openings(self, evaluator: Evaluator) -> Rows:
        """Return an opening for each game: of `opening_draws` random ones, the most even by the network's values.

        A lopsided game teaches little about the positions that decide matches.
        """
        draws = self._settings.opening_draws
        openings = self._random_openings(draws)
        if draws == 1:
            return openings
        leads = self._no_search.run(openings, evaluator).values.max(axis=1).reshape(-1, draws)
        most_level: Ints = draws * np.arange(len(leads)) + leads.argmin(axis=1)
        return openings[most_level]

    def _new_games(self, count: int, evaluator: Evaluator) -> Rows:
        if count > len(self._spare_openings):  # Openings are made many at a time.
            self._spare_openings = self._level_openings(evaluator)
        taken = self._spare_openings[:count]
        self._spare_openings = self._spare_openings[count:]
        return taken

    def _choose(self, result: SearchResult, masks: Mask) -> tuple[Ints, Ints]:
        """Return the actions that the search chose, and the actions to play, some of which explore instead."""
        settings = self._settings
        rng = self._rng
        search_actions = np.where(
            self._lengths < settings.temperature_plies, sample_actions(result.policies, rng), result.actions
        )
        chance = rng.random(len(search_actions))
        actions = np.where(
            chance < settings.detours, sample_actions(result.policies ** (1 / _DETOUR_TEMPERATURE), rng), search_actions
        )
        return search_actions, np.where(1 - chance <= settings.random_moves, sample_actions(masks, rng), actions)

    def _search_positions(self, positions: Rows, greedy: Flags, evaluator: Evaluator, stop: Ints) -> SearchResult:
        """Search the positions, except where `greedy` is to move.

        Those have no policy to learn, so they get only the network's values.
        """
        if not greedy.any():
            return self._search.run(positions, evaluator, self._rng, stop)
        result = self._no_search.run(positions, evaluator, None, stop)
        if not greedy.all():
            searched = self._search.run(positions[~greedy], evaluator, self._rng, stop)
            result.actions[~greedy] = searched.actions
            result.policies[~greedy] = searched.policies
            result.values[~greedy] = searched.values
            result.proven[~greedy] = searched.proven
            result.margins[~greedy] = searched.margins
        return result

    def _move(self, evaluator: Evaluator, stop: Ints, counts: Counter[str]) -> NDArray[np.float32]:
        """Play one ply in every game, record it, and replace the games that end.

        Returns:
            The auxiliary targets, of shape (games, seats, targets.size). They are zero unless the game has just ended.
        """
        simulator = self._simulator
        rng = self._rng
        positions = self._positions
        movers = simulator.movers(positions)
        greedy = self._greedy[np.arange(len(movers)), movers]
        result = self._search_positions(positions, greedy, evaluator, stop)
        _, masks = simulator.observe(positions)
        search_actions, actions = self._choose(result, masks)
        left_the_search = actions != search_actions
        if greedy.any():
            actions[greedy] = self._greedy_actions(positions[greedy], stop)
        self._positions = simulator.play_by_chance(positions, actions, rng)
        status = simulator.status(self._positions)
        resigned = (result.values.max(axis=1) > self._settings.decided) & (rng.random(len(actions)) < _RESIGN_CHANCE)
        game_over = status.done | resigned
        use_search_value = (result.proven | left_the_search) & ~greedy | resigned
        # What `greedy` gets from a position does not show what the agent would get in its seat.
        values = np.where(self._greedy, np.float32("nan"), result.values)
        returns = status.returns
        if self._settings.margins:
            values = np.column_stack([values, result.margins])
            returns = np.column_stack([returns, final_margins(simulator.game, self._positions) * _signs(status.movers)])
        policies = np.where(greedy[:, None], 0, result.policies)  # Zeros add nothing to the loss.
        examples = Examples(simulator.pack(positions), Policies.of(policies, masks), values)
        waiting = np.ones(len(actions), bool)
        self._history.append(_Ply(examples, movers, use_search_value, game_over, returns, waiting))
        self._lengths += 1
        counts.update(positions=len(actions), games=int(game_over.sum()), plies=int(self._lengths[game_over].sum()))
        counts.update(cut_short=int(simulator.cut_short(self._positions).sum()))
        endings = np.zeros((len(actions), simulator.seats, self._targets.size), np.float32)
        if self._targets.size:
            endings[status.done] = self._targets.of_ends(simulator.states(self._positions[status.done]))
        self._positions[game_over] = self._new_games(int(game_over.sum()), evaluator)
        self._lengths[game_over] = 0
        self._greedy[game_over] = self._draw_greedy_seats(int(game_over.sum()))
        return endings

    def _finished_examples(self, endings: list[NDArray[np.float32]]) -> Examples:
        """Return the examples of all games that have ended, with TD(lambda) value targets, and forget them.

        Going back from a game's end, `target = w * discount * next target + (1 - w) * search value`, where `w` is
        `outcome_weight`. The values of an example start with the mover's seat.

        Args:
            endings: What `_move` returned for each ply of this iteration. The list is emptied.
        """
        weight = self._settings.outcome_weight
        seats = np.arange(self._simulator.seats)
        targets = np.zeros_like(self._history[-1].returns)
        ended = np.zeros(len(self._positions), bool)
        parts: list[Examples] = []
        further = np.zeros_like(endings[-1])
        for ply in reversed(self._history):
            if endings:
                further[ply.done] = endings.pop()[ply.done]
            later = self._search.settings.discount * np.where(ply.done[:, None], ply.returns, targets)
            searched = ply.examples.values
            targets = np.where(ply.use_search_value[:, None], searched, weight * later + (1 - weight) * searched)
            ended |= ply.done
            ready = ended & ply.waiting
            if parts and not ready.any():
                continue
            ply.waiting[ready] = False
            values = np.take_along_axis(targets[ready], (ply.movers[ready, None] + seats) % len(seats), axis=1)
            margins = targets[ready, len(seats) :] * _signs(ply.movers[ready, None])
            values = np.concatenate([values, margins, further[ready, ply.movers[ready]]], axis=1, dtype=np.float32)
            parts.append(Examples(ply.examples.positions[ready], ply.examples.policies.where(ready), values))
        self._history = [ply for ply in self._history if ply.waiting.any()]
        return Examples.joined(parts)

    def play(self, evaluator: Evaluator, stop: Ints) -> SelfPlayResult:
        """Play one iteration: `settings.plies` moves in every game.

        Args:
            evaluator: The frozen network that guides the search.
            stop: A flag that another thread may set to cut the searches short.

        Returns:
            The examples of the games that ended, and counts for the metrics.
        """
        counts: Counter[str] = Counter()
        endings = [self._move(evaluator, stop, counts) for _ in range(self._settings.plies)]
        return self._finished_examples(endings), counts

    def checkpoint(self) -> Checkpoint:
        """Return the random state, and the unfinished games too unless their positions are Python objects."""
        checkpoint: Checkpoint = {"rng": self._rng.bit_generator.state}
        if self._simulator.stored(self._positions) is not None:
            history = [[*ply.examples, *ply[1:]] for ply in self._history]
            checkpoint["games"] = [self._spare_openings, self._positions, self._lengths, history]
            checkpoint["greedy_seats"] = self._greedy
        return checkpoint

    def restore(self, checkpoint: Checkpoint) -> None:
        """Continue from a `checkpoint`, after checking that its positions are safe for the kernels."""
        self._rng.bit_generator.state = checkpoint["rng"]
        if "games" in checkpoint:
            self._spare_openings, self._positions, self._lengths, history = copy.deepcopy(checkpoint["games"])
            for rows in (self._spare_openings, self._positions):
                self._simulator.checked(rows)
            self._greedy[:] = checkpoint.get("greedy_seats", False)
            self._history = [_Ply(Examples.restored(ply[:3], self._simulator), *ply[3:]) for ply in history]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._history = [
            ply._replace(examples=Examples.restored(ply.examples, self._simulator)) for ply in self._history
        ]
