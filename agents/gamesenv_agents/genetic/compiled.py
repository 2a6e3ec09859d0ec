"""Fitness in our own games: a whole generation in compiled code, on all cores.

It has a match loop of its own, since the arena's returns to Python for every move.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import gamesenv
from gamesenv import Game, GamesenvError, Player, State
from gamesenv.core.bits import int64, next_random, random_below
from gamesenv.core.jit import routine
from gamesenv.core.move_log import MoveLog, append_ply, first_length, logged_moves, widened
from gamesenv.core.openings import play_openings
from gamesenv.core.rows import MOVER, RESULT, Floats, Ints, Row, Rows, public_rows
from gamesenv.core.rules import Rules
from gamesenv.players.adapters import Mixture
from gamesenv.players.base import ask
from gamesenv.players.baselines import RandomPlayer, SearchPlayer
from gamesenv.search import workers
from gamesenv.search.guided.simulator import GameSimulator
from gamesenv_agents.genetic import features
from gamesenv_agents.genetic.fitness import OPPONENT, Candidates, FitnessEvaluator, Matchups, random_play
from gamesenv_agents.genetic.genomes import RandomPlay
from gamesenv_agents.genetic.policy import FEATURES, Genes, Layout, choose, new_scratch

_AT_RANDOM = -1
_UNANSWERED = -2
_SAMPLED_TURNS = 2000
_THREADS_FROM = 4000
"""With fewer games against `random`, threads cost more than they save."""
_CHUNK = 2048
"""Games played at a time. A chunk's rows and genes stay in the cache, and Ctrl-C waits for one chunk at most."""
_CHUNK_IN_PYTHON = 256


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
    logs: MoveLog,
    lengths: Ints,
) -> None:
    """Play each game to its end, to a turn of the opponent's that `replies` does not answer, or to a full log.

    A reply is an action, which is used up, or `_AT_RANDOM`. `noise` is in thousandths.
    """
    params = rules.params
    legal = np.empty(rules.actions, np.int64)
    observation = np.empty(inputs, np.float32)
    scratch = new_scratch(layout)
    feature_scratch = features.new_scratch(layout.position_features, layout.action_features, rules.actions)
    for game in range(len(rows)):
        row = rows[game]
        log = logs[game]
        random = randoms[game]
        while not row[RESULT] and not 0 < len(log) <= lengths[game]:
            mover = int64(row[MOVER])
            player = seating[game, mover]
            if player == OPPONENT and replies[game] == _UNANSWERED:
                break
            random = next_random(random)
            if player == OPPONENT and replies[game] != _AT_RANDOM:
                action = replies[game]
                replies[game] = _UNANSWERED
            elif player == OPPONENT or (player >= rated and random_below(next_random(~random), 1000) < noise):
                action = rules.sample(params, row, random)
            else:
                rules.observe(params, row, mover, observation)
                legal_count = rules.legal(params, row, legal)
                if layout.kind == FEATURES:
                    action = features.choose(rules, genes[player], observation, legal, legal_count, feature_scratch)
                else:
                    action = choose(layout, genes[player], observation, legal, legal_count, scratch)
            rules.apply(params, row, action)
            lengths[game] = append_ply(log, lengths[game], action, mover, rules.players)
        randoms[game] = random


class _Opponent:
    """A player as a function of rows and their seeds, whose answers do not depend on the batch."""

    def __init__(self, player: Player, game: Game) -> None:
        self._player = player
        self._game = game
        self._uses_rng = False
        self.plays_at_random = type(player) is RandomPlayer
        self.compiled = self.plays_at_random or isinstance(player, SearchPlayer)

    def _ask(self, states: Sequence[State], seeds: Row) -> list[int]:
        if not self._uses_rng:  # A player that leaves the generator alone can be asked for all at once.
            rng = np.random.default_rng(0)
            before = rng.bit_generator.state
            actions = ask(self._player, states, rng)
            self._uses_rng = rng.bit_generator.state != before
        if self._uses_rng:
            generators = map(np.random.default_rng, seeds)
            actions = [ask(self._player, [state], rng)[0] for state, rng in zip(states, generators, strict=True)]
        return actions

    def seated(self, memories: dict[tuple[int, int], Player], games: Ints, rows: Rows, seeds: Row) -> list[Player]:
        """If it has memory, its copy for the mover of each game. `memories` keeps them, by game and seat."""
        if not self._player.has_memory:
            return []
        keys = [(game, int(rows[game, MOVER])) for game in games.tolist()]
        for key in keys:
            if key not in memories:
                memories[key] = self._player.for_episode(np.random.default_rng(seeds[key[0]]))
        return [memories[key] for key in keys]

    def replies(self, rows: Rows, seeds: Row, logs: Iterable[MoveLog], seated: list[Player], stop: Ints) -> Ints:
        rows = public_rows(rows)
        if isinstance(self._player, SearchPlayer):
            chosen = np.zeros(len(rows), np.int64)
            self._player.search(rows, seeds, chosen, stop)
            return chosen
        states = [State(self._game, row, logged_moves(self._game, log)) for row, log in zip(rows, logs, strict=True)]
        if seated:
            turns = zip(seated, states, map(np.random.default_rng, seeds), strict=True)
            actions = [ask(player, [state], rng)[0] for player, state, rng in turns]
        else:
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
        return random_play(self.game, _SAMPLED_TURNS)

    def _play_chunk(
        self, candidates: Candidates, matchups: Matchups, rows: Rows, keep_moves: bool, stop: Ints
    ) -> MoveLog:
        """Play the games in `rows` to their ends, in place. Returns the first game's moves, if they are kept."""
        genome = candidates.genome
        rules = self.game.rules_with_features if genome.kind == "features" else self.game.rules
        memories: dict[tuple[int, int], Player] = {}
        randoms = matchups.seeds.copy()
        opponent_of_game = (matchups.seeds >> np.uint64(32)) % np.uint64(len(self._opponents))
        first_replies = [_AT_RANDOM if opponent.plays_at_random else _UNANSWERED for opponent in self._opponents]
        replies = np.array(first_replies)[opponent_of_game]
        noise = round(1000 * candidates.hall_noise)
        individuals = (genome.layout, candidates.genes, candidates.rated, noise, genome.inputs)

        log_size = first_length(self.game) + int(matchups.opening_plies.max()) if keep_moves else 0
        logs = np.zeros((len(rows), log_size), np.uint16)
        lengths = play_openings(rules, rows, matchups.opening_plies, randoms, logs)
        while not stop[0]:  # A search that was stopped leaves replies that must not be played.
            _play_on(rules, *individuals, matchups.seating, rows, randoms, replies, logs, lengths)
            live = rows[:, RESULT] == 0
            if not live.any():
                break
            if keep_moves and (lengths[live] == logs.shape[1]).any():
                logs = widened(logs)
                continue
            for index, opponent in enumerate(self._opponents):
                waiting = np.flatnonzero(live & (opponent_of_game == index))
                if len(waiting):
                    waiting_logs = (logs[game, : lengths[game]] for game in waiting)
                    seated = opponent.seated(memories, waiting, rows, randoms)
                    replies[waiting] = opponent.replies(rows[waiting], randoms[waiting], waiting_logs, seated, stop)
        return logs[0, : lengths[0]]

    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        rows = self._starts[matchups.seeds % np.uint64(len(self._starts))]
        all_compiled = all(opponent.compiled for opponent in self._opponents)
        chunk_size = _CHUNK if all_compiled else _CHUNK_IN_PYTHON
        # A player in Python is given whole states, with the moves that led to them.
        keep_moves = actions is not None or not all_compiled

        def play_games(games: slice, stop: Ints) -> None:
            for start in range(games.start, games.stop, chunk_size):
                chunk = slice(start, min(start + chunk_size, games.stop))
                first_log = self._play_chunk(candidates, matchups.part(chunk), rows[chunk], keep_moves, stop)
                if actions is not None and start == 0:
                    actions.extend((first_log // self.seats).tolist())

        is_quick = len(rows) < _THREADS_FROM and all(opponent.plays_at_random for opponent in self._opponents)
        if all_compiled and not is_quick:
            workers.parallel_for(len(rows), play_games)
        else:
            play_games(slice(0, len(rows)), workers.new_stop())
        return self._simulator.status(rows).returns
