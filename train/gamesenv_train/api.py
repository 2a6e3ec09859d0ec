"""What the commands `train` and `report` do, as functions."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gamesenv import Game, GamesenvError
from gamesenv.arena.evaluation import COLUMNS, Evaluation
from gamesenv.arena.grading import Grade
from gamesenv.core.drawing import display as html
from gamesenv.core.errors import short_repr
from gamesenv.games.catalog import as_game
from gamesenv_agents import registry
from gamesenv_agents.common import user_code
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.common.user_code import Code
from gamesenv_train.training import final_evaluation, settings
from gamesenv_train.training.cell_progress import progress_for

if TYPE_CHECKING:
    from gamesenv_agents.agent import Agent

_MOST_RAY_ACTORS = 1024

PathLike = str | os.PathLike[str]
Display = Callable[[Path], AbstractContextManager[Any]]
"""From the run's folder to a context that yields a `ProgressDisplay`, or None."""


@dataclass(frozen=True)
class TrainedRun:
    """What `train` returns. It stands for its folder wherever a path or a player is wanted.

    Attributes:
        path: The run folder.
        game: What it was trained on.
        agent: The trained agent.
        metrics: The rows of `metrics.csv`.
        against_random: The saved run's results, over 4,000 games, or 200 with search or in a game in Python.
        against_greedy: Likewise, over 100 games from the arena's openings. None in a game that hides something.
        exploitability: As `gamesenv.grade` gives it. None in a game that is too large to hold whole.
        code: Your own objects that it was trained with, by setting. It needs them in order to play.
        grade: The whole result of `gamesenv.grade`, on up to 1,000 positions. None where `exploitability` is.
    """

    path: Path
    game: Game
    agent: "Agent"
    metrics: list[dict[str, float]]
    against_random: Evaluation
    against_greedy: Evaluation | None
    exploitability: float | None
    code: Code = field(default_factory=dict, repr=False)
    grade: Grade | None = field(default=None, repr=False)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def _repr_html_(self) -> str:
        results = {"random": self.against_random, "greedy": self.against_greedy}
        rows = [[name, *result.cells()] for name, result in results.items() if result]
        last = self.metrics[-1]
        caption = f"{self.path}: {last['steps']:,} steps of {self.game} in {last['time/seconds']:.0f} seconds."
        return html.table(["Against", *COLUMNS], rows, " ".join([caption, *self.grade_in_words()]))

    def grade_in_words(self) -> list[str]:
        """Return sentences on its distance from perfect play, or none if the game is too large to grade."""
        if self.grade is None:
            return []
        sentences = [f"Exploitability: {self.grade.exploitability_text()}. That of perfect play is 0."]
        if self.grade.optimal_share is not None:
            sentences.append(f"Optimal moves: {self.grade.optimal_share_text()} of {self.grade.positions:,} positions.")
        return sentences


def fresh_folder(stem: str) -> Path:
    """A new, empty folder. Making it keeps another command from choosing the same one."""
    Path("runs").mkdir(exist_ok=True)
    for number in count(1):
        folder = Path("runs", f"{stem}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def with_config(
    settings_class: type[RunSettings],
    game: Game,
    flags: Mapping[str, Any],
    config: PathLike | None,
    encoding: str | None,
) -> tuple[Game, dict[str, Any]]:
    """The game and the given settings. A run that is repeated brings its game's options, unless others are given."""
    given = {name: value for name, value in flags.items() if value is not None}
    file = settings.read_config_file(Path(config), settings_class, given, encoding) if config else settings.Config({})
    if file.game and file.game.id == game.id and not game.changed_options:
        game = as_game(game, **file.game.options)
    return game, settings.merged(file.values, given, settings_class.unit)


def run_training(
    settings_class: type[RunSettings],
    game: Game,
    given: Mapping[str, Any],
    code: Code,
    *,
    out: PathLike | None,
    overwrite: bool,
    resume: bool,
    ray: str | None,
    command: str,
    display: Display,
) -> TrainedRun:
    """Train or resume one run, and evaluate it. `code` holds the user's objects that `given` names."""
    if resume and overwrite:
        raise GamesenvError("Give --resume or --overwrite, not both.")
    if ray is not None and not settings_class.runs_on_ray:
        raise GamesenvError(f"Only AlphaZero's games can be spread over Ray, not those of {settings_class.command}.")
    stem = f"{game.name}-{settings_class.command}"
    if resume:
        from gamesenv_train.training import resuming  # These imports bring torch, which `--help` should not wait for.

        folder = Path(out) if out else resuming.latest_folder(stem)
        run_settings, new_length = resuming.stored_settings(folder, game, settings_class, given)
    else:
        run_settings = settings_class.for_new_run(given)

    from gamesenv_agents.common import process_state
    from gamesenv_agents.common.devices import usable_device
    from gamesenv_train.training import metrics
    from gamesenv_train.training.training_run import Training

    with ExitStack() as stack:
        stack.enter_context(process_state.for_training(usable_device(getattr(run_settings, "device", "cpu"))))
        stack.enter_context(user_code.offering(code.values()))  # An opponent may be a run with the same network.
        if ray is None:
            training = Training(game, run_settings, command, code)
        else:
            from gamesenv_train.cluster import connection, ray_actors

            cpus = stack.enter_context(connection.connect(ray))
            if "actors" not in given:
                run_settings = run_settings.model_copy(update={"actors": min(max(cpus, 1), _MOST_RAY_ACTORS)})
            training = Training(game, run_settings, command, code)
            ray_actors.use_ray_actors(training.agent)
        if resume:
            training.resume(folder, new_length, stack.enter_context(display(folder)))
        else:
            folder = Path(out) if out else fresh_folder(stem)
            training.run(folder, overwrite=overwrite, display=stack.enter_context(display(folder)))
        final = final_evaluation.evaluate(registry.load_player(folder, game.public, {}, code=code), game, run_settings)
        final.write(folder, training.agent.counters()["steps"])
    exploitability = final.grade.exploitability if final.grade else None
    results = final.against_random, final.against_greedy, exploitability
    return TrainedRun(folder, game, training.agent, metrics.read(folder), *results, code, final.grade)


def train(
    agent: str,
    game: Game | str,
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    ray: str | None = None,
    progress: Callable[[float, str], None] | None = None,
    **values: Any,
) -> TrainedRun:
    """Train an agent into a run folder, with checkpoints and metrics, as `gamesenv train` does.

    Args:
        agent: "dqn", "alphazero", "genetic", or one that another package has added.
        game: A game, or its name.
        out: The run folder. By default a new one in `runs/`.
        config: A TOML file of settings, or the `config.json` of a run to repeat.
        overwrite: Replace the run in `out`.
        resume: Go on with the run in `out`. Pass your own objects again, unchanged: the run knows only their names.
        ray: The address of a Ray cluster for AlphaZero's games.
        progress: Is called with the share of training that is done, and the latest figures in words.
            In a notebook, a bar shows them by default.
        **values: Any of the agent's settings, such as `minutes`, `seed` and `label`. AlphaZero also takes your own
            `network`, `targets`, `loss`, `optimizer` and `selection`.

    Examples:
        >>> import tempfile
        >>> run = gamesenv_train.train("genetic", "Stones-21", generations=2, out=tempfile.mkdtemp())
        >>> run.agent.generation
        2
    """
    settings_class = registry.settings_class(agent)
    call = [repr(agent), repr(str(game)), *(f"{name}={short_repr(value, 200)}" for name, value in values.items())]
    call += [f"{name}={value!r}" for name, value in (("config", config), ("resume", resume), ("ray", ray)) if value]
    values, code = settings.from_python(settings_class, values)
    game, given = with_config(settings_class, as_game(game), values, config, None)

    @contextmanager
    def display(folder: Path) -> Iterator[Any]:
        with progress_for(progress, f"The last checkpoint is in {folder}. Give resume=True to go on.") as show:
            yield lambda share, remark, chart: show(share, remark)

    command = f"gamesenv_train.train({', '.join(call)})"
    return run_training(
        settings_class,
        game,
        given,
        code,
        out=out,
        overwrite=overwrite,
        resume=resume,
        ray=ray,
        command=command,
        display=display,
    )


def summarize(paths: PathLike | Sequence[PathLike]) -> list[dict[str, Any]]:
    """Return the final table of `gamesenv report`: a row for each group of runs that differ only by their seeds.

    Args:
        paths: Runs, or folders with runs below them.

    Returns:
        Rows with `label`, `agent`, `game`, `runs`, their `paths` and `seeds`, whether they are `finished`, the settings
        that differ between groups, and each metric's mean at the end of the runs. The ends of its 95% interval have
        the same name with `_low` and `_high`. They equal the mean if it is exact, and are NaN if no interval can be
        given. Runs that are left out are logged.
    """
    from gamesenv_train.reports import estimates, groups

    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(map(estimates.final_row, groups.read([Path(path) for path in listed]).groups))
