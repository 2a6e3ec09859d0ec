"""Genomes, which define what an individual's genes mean, and the choice of a genome from a sample of random games."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gamesenv import Game, GamesenvError
from gamesenv.core.game.features import NO_FEATURES, FeatureKernels, FeatureReader
from gamesenv.core.game.random_games import Ply, random_plies
from gamesenv.core.simulator.rows import Floats, Ints, Mask, Observation
from gamesenv.core.system.notices import announcing
from gamesenv.networks.boards import MOST_PLANES, find_board, square_board, square_board_codes
from gamesenv.networks.patterns import NO_PATTERNS
from gamesenv_agents.common.run_settings import Settings
from gamesenv_agents.genetic import patterns, policy
from gamesenv_agents.genetic.policy import Genes
from gamesenv_agents.genetic.windows import StoredBoard, build_windows

Kind = Literal["values", "actions", "patterns", "network", "features", "windows"]
_SCORING = {
    "values": policy.VALUES,
    "actions": policy.ACTIONS,
    "patterns": policy.PATTERNS,
    "network": policy.NETWORK,
    "features": policy.FEATURES,
    "windows": policy.PATTERNS,
}

_MOST_INPUTS = 100_000
_VALUE_BANDS = 4
_SAMPLED_TURNS = 2000
_SAMPLED_TURNS_OF_A_SLOW_GAME = 500
_NO_READER = FeatureReader(NO_FEATURES, np.zeros(1, np.uint64), 0)
_NEEDS = {
    "values": "a one-hot count that action a raises by a + 1",
    "actions": "a one-hot or Discrete observation",
    "patterns": "a square board of 0/1 planes, and actions that place on its empty cells",
    "windows": "a board of 0/1 planes, on which most actions fill a cell",
    "features": "a game with Features of its actions, such as Reversi, Tricolore or Quoridor",
}


class RandomPlay(NamedTuple):
    """A sample of turns from random games, in the order of play. Each array has one row for each turn."""

    shape: tuple[int, ...]
    """The shape of one observation. The rows of `observations` are flat."""
    observations: Observation
    masks: Mask
    actions: Ints
    follows: NDArray[np.bool_]
    """`follows[i]` is true if turn `i` belongs to the same game as turn `i - 1`."""


class GenomeSpec(Settings):
    """The description of a genome that a run stores."""

    kind: Kind
    shape: list[Annotated[int, Field(ge=1)]] = Field(min_length=1, max_length=8)
    actions: int = Field(ge=1, le=10_000)
    counting: bool = False
    """True if the observation is a one-hot count that action `a` raises by `a + 1`."""
    codes: list[Annotated[int, Field(ge=0)]] = Field([], max_length=1 << MOST_PLANES)
    """The cell codes that `square_board_codes` found. The kind `patterns` has one cell state for each."""
    board: StoredBoard | None = None
    """The board that the kind `windows` reads. Other kinds have None."""
    with_features: bool = False
    """True if the kind `windows` appends the genes of the kind `features` to its own."""


def _is_one_hot(sample: RandomPlay) -> bool:
    observations = sample.observations
    return len(sample.shape) == 1 and bool(np.isin(observations, (0, 1)).all() and (observations.sum(1) == 1).all())


def _is_counting(sample: RandomPlay) -> bool:
    """Return whether the observation is a one-hot count that action `a` raises by `a + 1`."""
    counts = sample.observations.argmax(axis=1)
    reached = counts + sample.actions + 1
    rises = (counts[1:] >= reached[:-1])[sample.follows[1:]].all()
    return _is_one_hot(sample) and bool(rises and (reached < sample.observations.shape[1]).all())


def _random_play(game: Game) -> RandomPlay:
    """Return the turns of whole random games. Every call plays the same games."""
    rng = np.random.default_rng(0)
    plies = list[Ply]()
    with announcing(f"playing random games of {game} to choose a genome"):
        while len(plies) < (_SAMPLED_TURNS_OF_A_SLOW_GAME if game.is_slow else _SAMPLED_TURNS):
            start = game.new(rng)
            if start.done:
                raise GamesenvError("A game of this environment ended before anybody had a turn.")
            plies += random_plies(start, rng)
    observations, masks = game.simulator.observe(game.stack([ply.before for ply in plies]))
    actions = np.array([ply.step.action for ply in plies])
    follows = np.array([bool(ply.before.history) for ply in plies])
    return RandomPlay(game.observation_shape, observations, masks, actions, follows)


def counts_up(game: Game) -> bool:
    """Return whether the game's observation is a one-hot count that action `a` raises by `a + 1`."""
    return len(game.observation_shape) == 1 and _is_counting(_random_play(game))


def fills_cells(game: Game) -> bool:
    """Return whether the game has a board on which more than half of the actions fill a cell."""
    board = find_board(game.public)
    return board is not None and 2 * sum(map(bool, board.landings)) > game.num_actions


def choose_genome(game: Game, kind: Kind | None) -> GenomeSpec:
    """Return the description of a genome for a game.

    Args:
        game: The game to be played.
        kind: The kind of genome. None selects the most specific kind that suits the game.

    Raises:
        GamesenvError: If `kind` does not suit the game, or if a game ends before its first move.
    """
    sample = _random_play(game)
    codes = square_board_codes(sample.shape, sample.observations, sample.masks)
    counting = _is_counting(sample)
    suits = {
        "actions": _is_one_hot(sample),
        "patterns": len(codes) > 1,
        "features": game.features.action_size > 0,
        "windows": fills_cells(game),
        "network": True,
        "values": counting,
    }
    suited = [name for name in suits if suits[name]]
    if kind is not None and kind not in suited:
        raise GamesenvError(
            f"The genome {kind!r} needs {_NEEDS[kind]}, which this environment lacks: its observations have "
            f"the shape {sample.shape}. Choose from: {', '.join(suited)}."
        )
    board = find_board(game.public) if (kind or suited[0]) == "windows" else None
    return GenomeSpec.checked(
        {
            "kind": kind or suited[0],
            "board": board and StoredBoard.of(board),
            "with_features": board is not None and suits["features"],
            "shape": list(sample.shape),
            "actions": sample.masks.shape[1],
            "counting": counting,
            "codes": codes,
        }
    )


def _from_0_to_1(genes: Genes) -> Floats:
    heights: Floats = (genes - genes.min()).astype(np.float64) / max(float(np.ptp(genes)), 1e-9)
    return heights


class Genome:
    """The meaning of an individual, which is a float32 vector of `size` genes.

    With the kind `actions`, each gene is an action's number. With any other kind it is a real number.
    """

    def __init__(self, spec: GenomeSpec, game: Game | None = None) -> None:
        """Build the genome that `spec` describes. `game` is required only if the genome reads features."""
        self.game = game
        self.spec = spec
        self.kind = spec.kind
        self.actions = spec.actions
        self.inputs = math.prod(spec.shape)
        self.reads_features = self.kind == "features" or spec.with_features
        groups = NO_PATTERNS
        if self.inputs > _MOST_INPUTS:
            raise GamesenvError(f"A genome takes up to {_MOST_INPUTS:,} inputs, got the shape {spec.shape}.")
        if self.kind == "patterns":
            if (board := square_board(spec.shape, self.actions, spec.codes)) is None:
                raise GamesenvError(f"Patterns do not fit the shape {spec.shape} and states {spec.codes}.")
            groups = patterns.build_patterns(board)
            self.size = groups.logit_count
        elif self.kind == "windows":
            if spec.board is None:
                raise GamesenvError(f"The genome 'windows' needs {_NEEDS['windows']}.")
            groups = build_windows(spec.board.board(self.inputs, self.actions))
            self.size = groups.logit_count
        elif self.kind == "features":
            self.size = 0
        elif self.kind == "network":
            self.size = self.actions + (self.actions + 1 + self.inputs) * policy.HIDDEN
        else:  # A counting game needs one gene fewer: no move ends on the first count or starts from the last.
            self.size = max(self.inputs - spec.counting, 1)
        if self.reads_features:
            self.size += self._feature_genes()
        self.layout = policy.Layout(_SCORING[self.kind], self.actions, groups)
        self.by_count = self.kind in ("values", "actions")
        """True if the genome has one gene for each count, and false if its genes are weights."""
        self.alleles = {"values": _VALUE_BANDS, "actions": self.actions}.get(self.kind, 2)

    def _feature_genes(self) -> int:
        game = self.game
        fits = game is not None and (game.observation_size, game.num_actions) == (self.inputs, self.actions)
        if game is None or not fits or not game.features.action_size:
            raise GamesenvError(f"The genome {self.kind!r} needs {_NEEDS['features']}.")
        return game.features.action_size * (game.features.position_size + 1)

    @property
    def _feature_reader(self) -> FeatureReader:
        return self.game.feature_reader if self.game and self.reads_features else _NO_READER

    @property
    def features(self) -> FeatureKernels:
        """The game's feature kernels, or empty ones if this genome reads no features."""
        return self._feature_reader.kernels

    def random(self, count: int, rng: np.random.Generator) -> Genes:
        """Return `count` random individuals, with the shape (count, size).

        The kind `values` is uniform from 0 to 1. The kind `actions` is uniform over the actions, except for those that
        would pass the last count of a counting game. Weights are drawn from the standard normal distribution.
        """
        if self.kind == "actions":
            left = np.arange(self.size, 0, -1) if self.spec.counting else self.actions
            return rng.integers(np.minimum(left, self.actions), size=(count, self.size)).astype(np.float32)
        if self.kind == "values":
            return rng.random((count, self.size), np.float32)
        return rng.standard_normal((count, self.size), np.float32)

    def allele_counts(self, population: Genes) -> NDArray[np.int16]:
        """Count the individuals that carry each allele of each gene. The result has the shape (genes, alleles).

        An allele is an action for `actions`, a quarter of the range for `values`, and otherwise a weight's sign.
        """
        scaled = population * _VALUE_BANDS if self.kind == "values" else population
        alleles = scaled.astype(np.int16).clip(0, self.alleles - 1) if self.by_count else population >= 0
        return np.stack([(alleles == allele).sum(axis=0, dtype=np.int16) for allele in range(self.alleles)], axis=1)

    def gene_names(self) -> list[str]:
        """Return a name for each gene, for the columns of a CSV file."""
        if self.by_count:
            return [f"count_{gene + (self.kind == 'values')}" for gene in range(self.size)]
        return [f"weight_{gene}" for gene in range(self.size)]

    def bars(self, genes: Genes) -> tuple[str, range, Floats]:
        """Return a bar chart of one individual: its title, the bars' numbers, and their heights from 0 to 1."""
        if self.kind == "values":
            return "value of stopping on each count", range(1, self.size + 1), genes.clip(0, 1).astype(np.float64)
        if self.kind == "actions":
            return (
                "amount to take (bar height), by the amount taken so far",
                range(self.size),
                (genes.astype(np.float64) + 1) / self.actions,
            )
        if self.kind == "features":
            weights = genes.reshape(self._feature_reader.action_size, -1)[:, -1]
            return "weight for each feature", range(len(weights)), _from_0_to_1(weights)
        if self.kind == "windows":  # The first patterns are the cells, with a gene for each phase.
            tables = self.layout.patterns
            first_entries = tables.code_layer[-1, : tables.reading.cells].astype(int)
            biases = genes[tables.entries[first_entries, 1]]
            return "early liking for each cell, by cell number", range(len(biases)), _from_0_to_1(biases)
        if self.kind == "patterns":  # Each action's second pattern has no cells, so its one gene is a bias.
            tables = self.layout.patterns
            biases = genes[tables.code_layer[-1, tables.spots[tables.first_spots[: self.actions] + 1, 0]].astype(int)]
        else:
            biases = genes[: self.actions]
        return "liking for each action, by action number", range(self.actions), _from_0_to_1(biases)

    def peaks(self, values: Genes) -> list[bool]:
        """Return, for each count of the kind `values`, whether the player stops on it whenever it can.

        That is the case if no other count that one turn could offer beside it has a higher value.
        """
        rivals = (values[max(gene - self.actions + 1, 0) : gene + self.actions] for gene in range(self.size))
        return [bool(value == near.max()) for value, near in zip(values, rivals, strict=True)]

    def act(self, genes: Genes, observations: Observation, masks: Mask) -> Ints:
        """Return the action that the individual `genes` plays for each observation and mask of a batch."""
        flat = np.ascontiguousarray(observations, np.float32).reshape(-1, self.inputs)
        legal = np.ascontiguousarray(masks > 0, np.int8).reshape(len(flat), self.actions)
        return policy.choose_all(self.layout, self.features, genes, flat, legal)
