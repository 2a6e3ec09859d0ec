"""Our own games as a ground: a whole generation in compiled code, on all cores."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import gamesenv
from gamesenv import Game, GamesenvError, Player, State
from gamesenv.core.bits import int64, next_random, random_below
from gamesenv.core.jit import inline, routine
from gamesenv.core.openings import random_action
from gamesenv.core.rows import MOVER, RESULT, SECRET, Floats, Ints, Row, Rows, copy_row
from gamesenv.core.rules import Rules
from gamesenv.players.adapters import Mixture
from gamesenv.players.base import ask
from gamesenv.players.baselines import RandomPlayer, SearchPlayer
from gamesenv.search import workers
from gamesenv.search.guided.simulator import GameSimulator
from gamesenv_agents.genetic.fitness import OPPONENT, Candidates, FitnessEvaluator, Matchups
from gamesenv_agents.genetic.genomes import RandomPlay
from gamesenv_agents.genetic.policy import Genes, Layout, choose, new_scratch

_AT_RANDOM = -1
_UNANSWERED = -2
_PROBED_TURNS = 2000
_WORTH_THREADS = 4000
_PIECE = 2048
_PIECE_IN_PYTHON = 256
"""In games. A piece's rows and genes stay in the cache, and Ctrl-C waits for one piece at most."""
_LONGEST_GAME = 1024
"""Of those without a limit on plies."""


@inline
def _note(log: Ints, game: int, mover: int, action: int) -> None:
    """`log` has shape (first games, plies + 1, 2): a game's number of plies, and then each one's mover and action."""
    if game < len(log) and log[game, 0, 0] + 1 < log.shape[1]:
        log[game, 0, 0] += 1
        log[game, log[game, 0, 0], 0] = mover
        log[game, log[game, 0, 0], 1] = action


def _noted(log: Ints) -> list[list[int]]:
    plies: list[list[int]] = log[1 : 1 + log[0, 0]].tolist()
    return plies


@routine
def _open(rules: Rules, rows: Rows, randoms: Row, plies: Ints, log: Ints) -> None:
    """Play random moves, up to one that would end the game."""
    after = np.empty(rows.shape[1], np.uint64)
    for game in range(len(rows)):
        for _ in range(plies[game]):
            randoms[game] = next_random(randoms[game])
            copy_row(rows[game], after)
            action = rules.sample(rules.params, after, randoms[game])
            rules.apply(rules.params, after, action)
            if after[RESULT]:
                break
            _note(log, game, int64(rows[game, MOVER]), action)
            copy_row(after, rows[game])


@routine
def _play_on(
    rules: Rules,
    layout: Layout,
    genes: Genes,
    rated: int,
    noise: int,
    inputs: int,
    seating: Ints,
    rows: Rows,
    randoms: Row,
    replies: Ints,
    log: Ints,
) -> None:
    """Play each game to its end, or to a turn of the opponent's that `replies` does not answer.

    A reply is an action, which is used up, or `_AT_RANDOM`. `noise` is in thousandths.
    """
    params = rules.params
    legal = np.empty(rules.actions, np.int64)
    observation = np.empty(inputs, np.float32)
    scratch = new_scratch(layout)
    for game in range(len(rows)):
        row = rows[game]
        random = randoms[game]
        while not row[RESULT]:
            mover = int64(row[MOVER])
            who = seating[game, mover]
            if who == OPPONENT and replies[game] == _UNANSWERED:
                break
            random = next_random(random)
            if who == OPPONENT and replies[game] != _AT_RANDOM:
                action = replies[game]
                replies[game] = _UNANSWERED
            elif who == OPPONENT or (who >= rated and random_below(next_random(~random), 1000) < noise):
                action = rules.sample(params, row, random)
            else:
                rules.observe(params, row, mover, observation)
                action = choose(layout, genes[who], observation, legal, rules.legal(params, row, legal), scratch)
            rules.apply(params, row, action)
            _note(log, game, mover, action)
        randoms[game] = random


class _Opponent:
    """A player as a function of rows and their seeds, whose answers do not depend on the batch."""

    def __init__(self, player: Player, game: Game) -> None:
        self._player = player
        self._game = game
        self._draws = False
        self.plays_at_random = type(player) is RandomPlayer
        self.compiled = self.plays_at_random or isinstance(player, SearchPlayer)

    def _ask(self, states: Sequence[State], seeds: Row) -> list[int]:
        if not self._draws:  # A player that leaves the generator alone can be asked for all at once.
            rng = np.random.default_rng(0)
            before = rng.bit_generator.state
            actions = ask(self._player, states, rng)
            self._draws = rng.bit_generator.state != before
        if self._draws:
            generators = map(np.random.default_rng, seeds)
            actions = [ask(self._player, [state], rng)[0] for state, rng in zip(states, generators, strict=True)]
        return actions

    def replies(self, rows: Rows, seeds: Row, logs: Iterable[Ints], stop: Ints) -> Ints:
        rows[:, SECRET] = rows[:, SECRET] != 0
        if isinstance(self._player, SearchPlayer):
            chosen = np.zeros(len(rows), np.int64)
            self._player.search(rows, seeds, chosen, stop)
            return chosen
        histories = (tuple(self._game.moves[seat][action] for seat, action in _noted(log)) for log in logs)
        states = [State(self._game, row, history) for row, history in zip(rows, histories, strict=True)]
        actions = self._ask(states, seeds)
        if not all(map(State.is_legal, states, actions)):
            raise GamesenvError(f"The opponent {self._player} chose an illegal action.")
        return np.array(actions, np.int64)


class CompiledFitnessEvaluator(FitnessEvaluator):
    game: Game

    def __init__(self, game: Game) -> None:
        self.game = game
        self.seats = game.num_players
        self._simulator = GameSimulator(game)
        self._starts = np.array([game.start_row(secret) for secret in game.possible_secrets()])
        self._opponents: list[_Opponent] = []

    def seat_opponent(self, spec: Any) -> None:
        """A list of players shares the games."""
        player = gamesenv.player(spec, self.game)
        members = player.players if isinstance(player, Mixture) else [player]
        self._opponents = [_Opponent(member, self.game.public) for member in members]

    def sizes(self) -> tuple[tuple[int, ...], int]:
        return self.game.observation_shape, self.game.num_actions

    def random_play(self) -> RandomPlay:
        rng = np.random.default_rng(0)
        states = list[State]()
        actions = list[int]()
        while len(states) < _PROBED_TURNS:
            state = self.game.new(rng)
            while not state.done:
                states.append(state)
                actions.append(random_action(state, rng))
                state = state.play(actions[-1])
        observations, masks = self._simulator.observe(self.game.stack(states))
        follows = np.array([bool(state.history) for state in states])
        return RandomPlay(self.game.observation_shape, observations, masks, np.array(actions), follows)

    def _finish(self, candidates: Candidates, matchups: Matchups, rows: Rows, log: Ints, stop: Ints) -> None:
        rules = self.game.rules
        randoms = matchups.seeds.copy()
        opponents = self._opponents
        met = (matchups.seeds >> np.uint64(32)) % np.uint64(len(opponents))
        replies = np.array([_AT_RANDOM if each.plays_at_random else _UNANSWERED for each in opponents])[met]
        genome = candidates.genome
        noise = round(1000 * candidates.hall_noise)
        players = genome.layout, candidates.genes, candidates.rated, noise, genome.inputs
        _open(rules, rows, randoms, matchups.opening_plies, log)
        while not stop[0]:  # A search that was stopped leaves replies that must not be played.
            _play_on(rules, *players, matchups.seating, rows, randoms, replies, log)
            if rows[:, RESULT].all():
                return
            for index, opponent in enumerate(opponents):
                if len(waiting := np.flatnonzero((rows[:, RESULT] == 0) & (met == index))):
                    replies[waiting] = opponent.replies(
                        rows[waiting], randoms[waiting], (log[i] for i in waiting), stop
                    )

    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        rows = self._starts[matchups.seeds % np.uint64(len(self._starts))]
        compiled = all(opponent.compiled for opponent in self._opponents)

        def finish(games: slice, stop: Ints) -> None:
            size = _PIECE if compiled else _PIECE_IN_PYTHON
            for start in range(games.start, games.stop, size):
                piece = slice(start, min(start + size, games.stop))
                # A player in Python is given whole states, with the moves that led to them.
                logged = int(actions is not None and not start) if compiled else piece.stop - start
                log = np.zeros((logged, 1 + (self.game.max_plies or _LONGEST_GAME), 2), np.int64)
                self._finish(candidates, matchups.part(piece), rows[piece], log, stop)
                if actions is not None and not start:
                    actions.extend(action for _, action in _noted(log[0]))

        at_once = len(rows) < _WORTH_THREADS and all(opponent.plays_at_random for opponent in self._opponents)
        if compiled and not at_once:
            workers.parallel_for(len(rows), finish)
        else:
            finish(slice(0, len(rows)), workers.new_stop())
        return self._simulator.status(rows).returns
