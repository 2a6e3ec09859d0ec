"""The games that measure the individuals' fitness. They are played in batches through the arena's match loop."""

from typing import Any, NamedTuple

import numpy as np

import gamesenv
from gamesenv import Game, GamesenvError, Player
from gamesenv.arena.matches import Boards, run_games
from gamesenv.core.errors import short_repr
from gamesenv.core.game.features import FeatureKernels
from gamesenv.core.jit import allocating_kernel, kernel
from gamesenv.core.jit.bits import int64, next_random, random_below
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.move_log import MoveLog, append_ply
from gamesenv.core.simulator.row_loops import play_openings
from gamesenv.core.simulator.rows import MOVER, RESULT, Flags, Floats, Ints, Row, Rows
from gamesenv.core.system import workers
from gamesenv.players.adapters import Mixture
from gamesenv.players.baselines import RandomPlayer, SearchPlayer
from gamesenv_agents.genetic.genomes import Genome
from gamesenv_agents.genetic.policy import Genes, Layout, choose, new_scratch

OPPONENT = -1
"""The value in `Matchups.seating` for a seat that the opponent plays."""
SELF = "self"
"""The opponent spec that selects self-play, in which individuals play members of their own population."""
_THREADS_FROM = 4000
"""The smallest number of games against `random` for which threads save more time than they cost."""
_CHUNK = 2048
"""The number of games played at once. Their rows and genes fit the CPU cache, and Ctrl-C waits one chunk at most."""
_CHUNK_IN_PYTHON = 256


class Matchups(NamedTuple):
    """A batch of games to play. Each game is determined by its own row, so batching changes no result."""

    seating: Ints
    """The player of each seat, with the shape (games, seats): a row of `Candidates.genes`, or `OPPONENT`."""
    seeds: Row
    opening_plies: Ints
    """The number of random moves that each game starts with."""

    def part(self, games: slice) -> "Matchups":
        return Matchups(self.seating[games], self.seeds[games], self.opening_plies[games])


class Candidates(NamedTuple):
    """The individuals and past champions that `Matchups.seating` refers to."""

    genome: Genome
    genes: Genes
    rated: int
    """The number of leading rows of `genes` that are being rated. The other rows are the hall of fame."""
    hall_noise: float
    """The probability that a past champion plays a random move."""


@allocating_kernel
def _play_on(
    rules: Rules,
    individuals: tuple[Layout, FeatureKernels, Genes, int, int, int],
    seating: Ints,
    is_random: Flags,
    randoms: Row,
    rows: Rows,
    logs: MoveLog,
    lengths: Ints,
) -> None:
    """Advance each game until it ends, its move log is full, or an opponent other than `random` is to move."""
    layout, features, genes, rated, noise_in_thousandths, inputs = individuals
    params = rules.params
    legal = np.empty(rules.actions, np.int64)
    observation = np.empty(inputs, np.float32)
    scratch = new_scratch(layout, features)
    for game in range(len(rows)):
        row = rows[game]
        log = logs[game]
        random = randoms[game]
        while not row[RESULT] and not 0 < len(log) <= lengths[game]:
            mover = int64(row[MOVER])
            player = seating[game, mover]
            if player == OPPONENT and not is_random[game]:
                break
            random = next_random(random)
            slips = player >= rated and random_below(next_random(~random), 1000) < noise_in_thousandths
            if player == OPPONENT or slips:
                action = rules.sample(params, row, random)
            else:
                rules.observe(params, row, mover, observation)
                legal_count = rules.legal(params, row, legal)
                action = choose(layout, features, genes[player], observation, legal[:legal_count], scratch)
            rules.apply(params, row, action)
            lengths[game] = append_ply(log, lengths[game], action, mover, rules.players)
        randoms[game] = random


@kernel
def _advance(randoms: Row, indices: Ints) -> None:
    """Step the random state of each game in `indices`."""
    for index in indices:
        randoms[index] = next_random(randoms[index])


class _Opponent:
    """A wrapper that makes a player's move depend on the game's own seed, and not on the rest of the batch."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self._uses_rng = player.has_memory

    def replies(self, boards: Boards, indices: Ints, seeds: Row, seated: dict[Any, Player], stop: Ints) -> Ints:
        """Return the player's actions in the games `indices`, which have the seeds `seeds`.

        `seated` caches a copy of the player for each (game, seat), for players that have memory or use random numbers.
        """
        player = self.player
        if isinstance(player, SearchPlayer):
            chosen = np.zeros(len(indices), np.int64)
            player.search(boards.game.simulator.public(boards.rows[indices]), seeds, chosen, stop)
            return chosen
        if not self._uses_rng:  # A player that draws no random numbers can be asked for all games at once.
            rng = np.random.default_rng(0)
            before = rng.bit_generator.state
            chosen = boards.ask(player, indices, rng)
            if rng.bit_generator.state == before:
                return chosen
            self._uses_rng = True
        answers = []
        for index, rng in zip(indices.tolist(), map(np.random.default_rng, seeds), strict=True):
            key = index, boards.rows[index, MOVER]
            if key not in seated:
                seated[key] = player.for_episode(rng)
            answers.append(boards.ask(seated[key], np.array([index]), rng))
        return np.concatenate(answers)


class Fitness:
    """The referee that plays scheduled games between individuals, past champions and the opponent."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.is_self_play = False
        self._opponents: list[_Opponent] = []

    def seat_opponent(self, spec: Any) -> None:
        """Set the player of the `OPPONENT` seats from a spec or `SELF`. A list of players shares out the games."""
        if self.game.num_players == 1 and spec != "random":
            raise GamesenvError(f"On an external environment the opponent is 'random', got {short_repr(spec)}.")
        self.is_self_play = spec == SELF
        player = gamesenv.player("random" if self.is_self_play else spec, self.game)  # Self-play never uses it.
        self._opponents = list(map(_Opponent, player.players if isinstance(player, Mixture) else [player]))

    def _play_chunk(self, candidates: Candidates, matchups: Matchups, keep_moves: bool, stop: Ints) -> Boards:
        """Play one chunk of games to their ends. Raise `GamesenvError` if an opponent plays an illegal action."""
        simulator = self.game.simulator
        genome = candidates.genome
        noise = round(1000 * candidates.hall_noise)
        individuals = (genome.layout, genome.features, candidates.genes, candidates.rated, noise, genome.inputs)
        opponent_of_game = ((matchups.seeds >> np.uint64(32)) % np.uint64(len(self._opponents))).astype(np.int64)
        is_random = np.array([type(each.player) is RandomPlayer for each in self._opponents])[opponent_of_game]
        randoms = matchups.seeds.copy()
        seated: dict[Any, Player] = {}

        boards = Boards(self.game, simulator.new_games(randoms), [()] * len(randoms) if keep_moves else None)
        boards.make_room(matchups.opening_plies.max() + 1)
        open_games = simulator.runnable(play_openings)
        boards.lengths[:] = open_games(simulator.rules, boards.rows, matchups.opening_plies, randoms, boards.logs)

        def play_on() -> None:
            games = matchups.seating, is_random, randoms, boards.rows, boards.logs, boards.lengths
            simulator.runnable(_play_on)(simulator.rules, individuals, *games)
            if boards.make_room():
                play_on()

        def reply(opponent: int, indices: Ints) -> Ints:
            actions = self._opponents[opponent].replies(boards, indices, randoms[indices], seated, stop)
            _advance(randoms, indices)
            return actions

        run_games(boards, np.broadcast_to(opponent_of_game[:, None], matchups.seating.shape), reply, play_on)
        for game in boards.offenders:
            raise GamesenvError(
                f"The opponent {self._opponents[opponent_of_game[game]].player} chose an illegal action."
            )
        return boards

    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        """Play the games and return their returns, with the shape (games, seats).

        If `actions` is given, the actions of the first game are appended to it.
        """
        game = self.game
        returns = np.zeros((len(matchups.seeds), game.num_players))
        players = [opponent.player for opponent in self._opponents]
        all_random = all(type(player) is RandomPlayer for player in players)
        all_built_in = all(type(player) is RandomPlayer or isinstance(player, SearchPlayer) for player in players)
        in_kernels = all_built_in and not game.is_slow
        chunk_size = 1 if game.plays_one_game_at_a_time else _CHUNK if in_kernels else _CHUNK_IN_PYTHON
        # A player in Python is given whole states, with the moves that led to them.
        keep_moves = actions is not None or not all_built_in

        def play_games(games: slice, stop: Ints) -> None:
            for start in range(games.start, games.stop, chunk_size):
                chunk = slice(start, min(start + chunk_size, games.stop))
                boards = self._play_chunk(candidates, matchups.part(chunk), keep_moves, stop)
                returns[chunk] = game.simulator.status(boards.rows).returns
                if actions is not None and start == 0:
                    actions.extend((boards.logs[0, : boards.lengths[0]] // game.num_players).tolist())

        if in_kernels and not (all_random and len(returns) < _THREADS_FROM):
            workers.parallel_for(len(returns), play_games)
        else:
            play_games(slice(0, len(returns)), workers.new_stop())
        return returns
