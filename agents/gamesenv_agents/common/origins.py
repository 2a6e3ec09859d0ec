"""Support for `init_from`, which names the run whose weights a new agent starts from."""

import os
from typing import TypeAlias

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv_agents import pretrained
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import Origin

Source: TypeAlias = str | os.PathLike[str]
"""The value of `init_from`: a run folder, or "pretrained"."""


def read(source: Source, game: Game | None, agent: str) -> tuple[folders.Run, Origin]:
    """Read the run that `init_from` names.

    Args:
        source: A run folder, or "pretrained".
        game: The new agent's game, or None for an external environment.
        agent: The kind of agent that the run must hold, such as "dqn".

    Returns:
        The run, and the record of it that the new run will store.

    Raises:
        GamesenvError: If the run holds another kind of agent, or the game's features have changed.
    """
    if not isinstance(source, str | os.PathLike):
        raise GamesenvError(f"init_from takes a run folder or 'pretrained', got {short_repr(source)}.")
    run = folders.read(pretrained.required_folder(game, for_training=True) if source == pretrained.NAME else source)
    if run.config.command != agent:
        raise GamesenvError(
            f"{source} holds the weights of {run.config.agent!r}, which do not fit {agent!r}. "
            f"Start from a {agent} run, or train against it as the opponent."
        )
    if game:
        run.check_features(game)
    steps = run.counters.get("steps")
    return run, Origin(run=os.fspath(source), game=run.config.game, steps=steps if isinstance(steps, int) else 0)


def misfit(source: Source, name: str, stored: object, wanted: object) -> GamesenvError:
    """Return the error for a setting `name` whose wanted value does not fit the stored weights."""
    return GamesenvError(f"The weights of {source} need {name} = {short_repr(stored)}, got {short_repr(wanted)}.")
