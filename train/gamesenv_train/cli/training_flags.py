"""The flags that `train` and `sweep` share. Each defaults to None, so that it does not override a config file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from gamesenv import GamesenvError
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_train.training import settings

AgentName = Annotated[str, typer.Argument(metavar="AGENT", help="dqn, alphazero, genetic, or a plug-in agent.")]
Minutes = Annotated[float | None, typer.Option(help="Minutes to train. Default: 2, unless a count is given.")]
Steps = Annotated[int | None, typer.Option(help="For dqn: train for this many steps instead of a time.")]
Iterations = Annotated[int | None, typer.Option(help="For alphazero: train for this many iterations instead.")]
Generations = Annotated[int | None, typer.Option(help="For genetic: train for this many generations instead.")]
Seed = Annotated[int | None, typer.Option(help="The random seed of the agent and its games. Default: 0.")]
Label = Annotated[str | None, typer.Option(help="The name of the run in reports.")]
Recipe = Annotated[
    str | None,
    typer.Option(help="Other default settings: duel for dqn, classic for alphazero, league or gauntlet for genetic."),
]
Opponent = Annotated[str | None, typer.Option(help="For dqn and genetic: the player to train against, or self.")]
Network = Annotated[
    str | None, typer.Option(help="For alphazero: mlp, convolutions, patterns or package.module:Class.")
]
InitFrom = Annotated[str | None, typer.Option(help="Start from the weights of this run folder, or of pretrained.")]
Device = Annotated[str | None, typer.Option(help="For dqn and alphazero: a torch device, such as cuda. Default: cpu.")]
Precision = Annotated[str | None, typer.Option(help="For alphazero: train in float32 or in bfloat16.")]
ConfigFile = Annotated[
    Path | None, typer.Option(help="A TOML file of settings, or a run's config.json to repeat it. Flags override it.")
]
_SETTINGS = (
    *("minutes", "steps", "iterations", "generations", "seed", "label"),
    *("recipe", "opponent", "network", "init_from", "device", "precision"),
)


def given_flags(context: typer.Context) -> dict[str, Any]:
    """Return the values of the shared flags that the user gave, keyed by the names of their settings."""
    return {name: context.params[name] for name in _SETTINGS if context.params[name] is not None}


def assignments(settings_class: type[RunSettings], given: list[str] | None, flags: Mapping[str, Any]) -> dict[str, str]:
    """Return the unparsed value of each `--set NAME=VALUE` in `given`, keyed by the name of its setting.

    Raises:
        GamesenvError: If an assignment is malformed, names no setting, or repeats another one or one of `flags`.
    """
    texts: dict[str, str] = {}
    for assignment in given or ():
        name, text = settings.split_assignment(settings_class, assignment)
        if name in texts or name in flags:
            raise GamesenvError(f"The setting {name} is given twice.")
        texts[name] = text
    return texts
