"""What a run stores of the genetic agent, checked."""

from typing import Any

import numpy as np

from gamesenv import GamesenvError
from gamesenv.players.run_config import damaged
from gamesenv.players.specs import is_baseline
from gamesenv_agents import checkpoints, origins, runs
from gamesenv_agents.genetic.fitness import FitnessEvaluator
from gamesenv_agents.genetic.genomes import Genome, GenomeSpec


def check_genes(arrays: checkpoints.Snapshot, genome: Genome) -> None:
    """Compiled code will index these arrays without checks."""
    for genes in (arrays["population"], arrays["hall"]):
        if len(genes) == 0 or genes.shape[1:] != (genome.size,) or genes.dtype != np.float32:
            raise ValueError("its genes do not fit its genome")


def read_genes(
    run: runs.Run, evaluator: FitnessEvaluator | None, wanted_kind: str | None
) -> tuple[Genome, checkpoints.Snapshot]:
    """The run's genome and its arrays. They must fit the environment, and the kind of genome if one is wanted."""
    arrays = checkpoints.to_arrays(run.tensors)
    try:
        spec = GenomeSpec.checked(run.config.model["genome"])
        fits = evaluator is None or evaluator.sizes() == (tuple(spec.shape), spec.actions)
        if fits:
            genome = Genome(spec, evaluator.game if evaluator else None)
            check_genes(arrays, genome)
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise damaged(run.path, f"it does not describe a genetic agent ({error}).") from None
    if evaluator and not fits:
        if evaluator.game and run.config.game and evaluator.game == run.game():
            raise damaged(run.path, f"its genome does not fit its own game, {evaluator.game}.")
        raise GamesenvError(f"The run {run.path} was not trained on observations and actions of {evaluator.sizes()}.")
    if wanted_kind not in (None, spec.kind):
        raise origins.misfit(run.path, "genome", spec.kind, wanted_kind)
    return genome, arrays


def storable_opponent(opponent: Any) -> str:
    """A run stores only baselines by name, since loading must not start a command or read a path."""
    name = str(opponent if isinstance(opponent, str) else getattr(opponent, "name", ""))
    return name if is_baseline(name) else "random"
