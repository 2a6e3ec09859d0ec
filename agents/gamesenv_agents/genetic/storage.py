"""Helpers that write the genetic agent's part of a run, and that validate it when it is read back."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from gamesenv import Game, GamesenvError
from gamesenv.players.specs import is_baseline, starts_a_program
from gamesenv_agents.common import origins
from gamesenv_agents.genetic.genomes import Genome, GenomeSpec
from gamesenv_agents.runs import checkpoints, folders
from gamesenv_agents.runs.config import RunConfig, damaged


def check_genes(arrays: checkpoints.Checkpoint, genome: Genome) -> None:
    """Raise `ValueError` unless the stored population and hall of fame are finite and fit the genome.

    Compiled code indexes these arrays without bounds checks.
    """
    for genes in (arrays["population"], arrays["hall"]):
        if len(genes) == 0 or genes.shape[1:] != (genome.size,) or genes.dtype != np.float32:
            raise ValueError("its genes do not fit its genome")
        if not np.isfinite(genes).all():
            raise ValueError("its genes hold NaN or infinity")


def read_genes(run: folders.Run, game: Game | None, wanted_kind: str | None) -> tuple[Genome, checkpoints.Checkpoint]:
    """Return a run's genome and its validated arrays.

    Args:
        run: The run to read.
        game: The game that the genome must fit, or None if the run's external environment is not available.
        wanted_kind: The kind that the genome must have, or None to accept any.

    Raises:
        GamesenvError: If the run is damaged, or does not fit `game` or `wanted_kind`.
    """
    arrays = checkpoints.to_arrays(run.tensors)
    try:
        spec = GenomeSpec.checked(run.config.model["genome"])
        fits = game is None or (game.observation_shape, game.num_actions) == (tuple(spec.shape), spec.actions)
        if fits:
            genome = Genome(spec, game)
            check_genes(arrays, genome)
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise damaged(run.path, f"it does not describe a genetic agent ({error}).") from None
    if game and not fits:
        if run.config.game and game == run.game():
            raise damaged(run.path, f"its genome does not fit its own game, {game}.")
        sizes = game.observation_shape, game.num_actions
        raise GamesenvError(f"The run {run.path} was not trained on observations and actions of {sizes}.")
    if wanted_kind not in (None, spec.kind):
        raise origins.misfit(run.path, "genome", spec.kind, wanted_kind)
    return genome, arrays


def spec_of(opponent: Any) -> str | None:
    """Return the player spec that recreates an opponent, or None if the opponent is an object of the user's."""
    if opponent is None or isinstance(opponent, str | os.PathLike):
        return os.fspath(opponent or "random")
    name = str(getattr(opponent, "name", ""))
    return name if is_baseline(name) else None


def names_of_own(opponent: Any, own_operators: Mapping[str, Any]) -> dict[str, str]:
    """Return the user's own opponent and operators, which a run cannot store, as {keyword: name}."""
    own = dict(own_operators) if spec_of(opponent) else {"opponent": opponent, **own_operators}
    return {keyword: getattr(each, "__name__", None) or str(each) for keyword, each in own.items()}


def opponent_and_own(config: RunConfig) -> tuple[str | None, dict[str, str]]:
    """Return a run's opponent spec, or None if the user must supply the opponent, and its `names_of_own`.

    A stored command is never started, so an opponent that starts a program counts as the user's own object.
    """
    spec = config.model["opponent"]
    own = {str(keyword): str(name) for keyword, name in dict(config.model["yours"]).items()}
    if spec is None or "opponent" in own:
        return None, {"opponent": "?"} | own
    return (None, own | {"opponent": str(spec)}) if starts_a_program(str(spec)) else (str(spec), own)
