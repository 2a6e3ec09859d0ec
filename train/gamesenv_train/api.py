"""Python functions that train one run, as `gamesenv train` does, and that summarize runs in a table."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gamesenv import Game, GamesenvError
from gamesenv.arena.evaluation import COLUMNS, Evaluation
from gamesenv.arena.grading import Grade
from gamesenv.core.drawing import display as html
from gamesenv.core.errors import short_repr
from gamesenv.games.catalog import as_game, is_registered
from gamesenv_agents import registry
from gamesenv_agents.common import user_code
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.common.user_code import Code
from gamesenv_train.training import final_evaluation, interrupts, settings
from gamesenv_train.training.cell_progress import progress_for
from gamesenv_train.training.stopping import Stopped, what_is_saved

if TYPE_CHECKING:
    from gamesenv_agents.agent import Agent

_MOST_RAY_ACTORS = 1024

PathLike = str | os.PathLike[str]
Display = Callable[[Path], AbstractContextManager[Any]]
"""A function that takes a run's folder and returns a context manager, which yields a `ProgressDisplay` or None."""


@dataclass(frozen=True)
class TrainedRun:
    """The result of `train`. It can be passed in place of its folder wherever a path or a player is expected.

    Attributes:
        path: The run folder.
        game: The game that the agent was trained on.
        agent: The trained agent.
        metrics: The rows of `metrics.csv`.
        against_random: The saved agent's results against `random`. They come from 4,000 games, or from 200 if the agent
            searches or the game is written in Python. A slow game gets fewer games, and any of the three results is
            None if there was no time to measure it.
        against_greedy: Its results against `greedy`, from 100 games that start with the arena's openings. This is None
            if the game has hidden information.
        exploitability: The exploitability that `gamesenv.grade` computes, where 0 is perfect play. This is None if the
            game is too large to solve completely.
        code: Your own objects that the agent was trained with, keyed by setting. The agent needs them to play.
        grade: The whole result of `gamesenv.grade`, on up to 1,000 positions. It is None when `exploitability` is.
        finished: False if the training was interrupted in a notebook. An interrupted run is not evaluated, so its
            three results are None.
    """

    path: Path
    game: Game
    agent: "Agent"
    metrics: list[dict[str, float]]
    against_random: Evaluation | None
    against_greedy: Evaluation | None
    exploitability: float | None
    code: Code = field(default_factory=dict, repr=False)
    grade: Grade | None = field(default=None, repr=False)
    finished: bool = True

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def _repr_html_(self) -> str:
        results = {"random": self.against_random, "greedy": self.against_greedy}
        rows = [[name, *result.cells()] for name, result in results.items() if result]
        last = self.metrics[-1] if self.metrics else {}
        steps = self.agent.counters()["steps"]
        sentences = [f"{self.path}: {steps:,} steps of {self.game} in {last.get('time/seconds', 0):.0f} seconds."]
        if not self.finished:
            sentences.append("The training was stopped early, and the agent has not been evaluated.")
        caption = " ".join([*sentences, *self.grade_in_words()])
        return html.table(["Against", *COLUMNS], rows, caption) if rows else html.text(caption)

    def grade_in_words(self) -> list[str]:
        """Return sentences on the agent's distance from perfect play, or an empty list if it was not graded."""
        if self.grade is None:
            return []
        sentences = [f"Exploitability: {self.grade.exploitability_text()}. A perfect player has 0."]
        values = self.grade.game_value or ()
        if self.grade.exploitability == 0 and len(values) == 2 and -1 in values:
            order = ("first", "second")[values.index(-1)]
            sentences.append(f"The agent can still lose when it moves {order}, because even a perfect player can.")
        if self.grade.optimal_share is not None:
            sentences.append(f"Optimal moves: {self.grade.optimal_share_text()} of {self.grade.positions:,} positions.")
        return sentences


def folder_stem(game: Game, settings_class: type[RunSettings]) -> str:
    """Return the start of a run folder's default name. It uses the game's id, since a name may hold a colon."""
    return f"{game.id.removesuffix(f'-v{game.version}')}-{settings_class.command}"


def fresh_folder(stem: str) -> Path:
    """Create and return the first free folder `runs/STEM-N`. Creating it keeps other commands from choosing it."""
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
    """Combine the settings in `flags` with those of a config file, and return the game and the settings.

    Flags take precedence, and a flag that is None counts as not given. If `config` belongs to an earlier run of the
    same game, the game gets that run's options, unless it already has options that differ from its defaults.
    """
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
    returns_after: Callable[[KeyboardInterrupt, Path], bool] = lambda interrupt, folder: False,
) -> TrainedRun:
    """Train or resume one run, evaluate it, and return the result. The commands and `train` all call this.

    Args:
        settings_class: The settings class of the agent to train.
        game: The game to train on.
        given: The settings that the user gave, with a name in place of each of the user's objects.
        code: The user's objects, keyed by setting.
        out: The run folder. The default is a new one in `runs/`, or the latest one there when resuming.
        overwrite: Replace the run in `out`.
        resume: Continue the run in `out`.
        ray: The address of a Ray cluster for self-play, or None.
        command: The command or call to record in the run's log.
        display: The function that provides the progress display.
        returns_after: A function that is called with an interrupt and the run's folder, if the run exists by then. If
            it returns True, the run is returned as it stands, and otherwise the interrupt is raised.

    Raises:
        GamesenvError: If the arguments contradict each other, a setting is invalid, or the folder cannot be used.
        Stopped: If Ctrl-C or SIGTERM stops the training.
    """
    if resume and overwrite:
        raise GamesenvError("Give --resume or --overwrite, not both.")
    if ray is not None and not settings_class.runs_on_ray:
        raise GamesenvError(f"Only AlphaZero's games can be spread over Ray, not those of {settings_class.command}.")
    stem = folder_stem(game, settings_class)
    if resume:
        from gamesenv_train.training import resuming  # This imports torch, which `--help` should not wait for.

        folder = Path(out) if out else resuming.latest_folder(stem)
        run_settings, new_length = resuming.stored_settings(folder, game, settings_class, given)
    else:
        run_settings = settings_class.for_new_run(given)

    from gamesenv_agents.common import process_state
    from gamesenv_agents.common.devices import usable_device
    from gamesenv_train.training import metrics, run_log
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
                actors = {"actors": min(max(cpus, 1), _MOST_RAY_ACTORS)}
                run_settings = run_settings.continued_with(actors) if resume else run_settings.model_copy(update=actors)
            training = Training(game, run_settings, command, code)
            ray_actors.use_ray_actors(training.agent)
        if not resume:
            folder = Path(out) if out else fresh_folder(stem)
        agent = training.agent
        try:
            if resume:
                training.resume(folder, new_length, stack.enter_context(display(folder)))
            else:
                training.run(folder, overwrite=overwrite, display=stack.enter_context(display(folder)))
            saved = registry.load_player(folder, game.public, {}, code=code)
            final = final_evaluation.evaluate(saved, game, run_settings, metrics.last(folder)["time/seconds"])
            final.write(folder, agent.counters()["steps"])
        except KeyboardInterrupt as interrupt:
            if training.folder is None or not returns_after(interrupt, folder):
                raise
            if not (isinstance(interrupt, Stopped) and interrupt.saved):
                agent = training.saved_agent(folder)  # The interrupt may have come in the middle of an update.
            final = final_evaluation.FinalEvaluation(None, None, None)
    exploitability = final.grade.exploitability if final.grade else None
    results = final.against_random, final.against_greedy, exploitability
    finished = run_log.is_finished(folder)
    return TrainedRun(folder, game, agent, metrics.read(folder), *results, code, final.grade, finished)


def _how_to_resume(agent: str, game: Game, folder: Path, again: Mapping[str, Any], code: Code) -> str:
    """Return a sentence with the call that continues a stopped run. `again` holds the keywords that it must repeat."""
    keywords = ", ".join(f"{name}={value!r}" for name, value in {"out": str(folder), "resume": True, **again}.items())
    if code or not is_registered(game):  # No text can stand for the user's objects.
        return f"To continue, call train with the same agent, game and objects of your own, and with {keywords}."
    named = repr(game.name)
    if options := ", ".join(f"{name}={value!r}" for name, value in game.changed_options.items()):
        named = f"gamesenv.load({named}, {options})"
    return f"To continue: gamesenv_train.train({agent!r}, {named}, {keywords})"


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

    An interrupt saves a checkpoint and stops the training. In a notebook the stopped run is then returned, with
    `finished` set to False. Anywhere else `KeyboardInterrupt` is raised, so Ctrl-C stops a script as usual.

    Args:
        agent: "dqn", "alphazero", "genetic", or the name of an agent from another package.
        game: A game, or its name.
        out: The run folder. The default is a new one in `runs/`.
        config: A TOML file of settings, or the `config.json` of a run to repeat.
        overwrite: Replace the run in `out`.
        resume: Continue the run in `out`. Pass your own objects again, unchanged: a run stores only their names.
        ray: The address of a Ray cluster for AlphaZero's self-play.
        progress: A function that is called with the completed fraction of training, from 0 to 1, and the latest
            figures as text. In a notebook, the default is a progress bar.
        **values: Any of the agent's settings, such as `minutes`, `seed` and `label`. AlphaZero also takes your own
            `network`, `targets`, `loss`, `optimizer` and `selection`.

    Returns:
        The run's folder, agent, metrics and final evaluation.

    Raises:
        GamesenvError: If a setting is invalid, or `out` cannot be used.

    Examples:
        >>> import tempfile
        >>> run = gamesenv_train.train("genetic", "Stones-21", generations=2, out=tempfile.mkdtemp())
        >>> run.agent.generation
        2
    """
    settings_class = registry.settings_class(agent)
    call = [repr(agent), repr(str(game)), *(f"{name}={short_repr(value, 200)}" for name, value in values.items())]
    call += [f"{name}={value!r}" for name, value in (("config", config), ("resume", resume), ("ray", ray)) if value]
    this_call = interrupts.Call()

    def returns_after(interrupt: KeyboardInterrupt, folder: Path) -> bool:
        again = settings.needed_to_resume(given, resume) | ({"ray": ray} if ray else {})
        way_on = _how_to_resume(agent, chosen, folder, again, code)
        return this_call.stopped(interrupt, what_is_saved(interrupt, folder, way_on))

    with this_call.running():
        values, code = settings.from_python(settings_class, values)
        chosen, given = with_config(settings_class, as_game(game), values, config, None)
        show = progress_for(progress)
        return run_training(
            settings_class,
            chosen,
            given,
            code,
            out=out,
            overwrite=overwrite,
            resume=resume,
            ray=ray,
            command=f"gamesenv_train.train({', '.join(call)})",
            display=lambda folder: nullcontext(lambda share, remark, chart: show(share, remark)),
            returns_after=returns_after,
        )


def summarize(paths: PathLike | Sequence[PathLike]) -> list[dict[str, Any]]:
    """Return the final table of `gamesenv report`: a row for each group of runs that differ only by their seeds.

    Args:
        paths: Run folders, or folders with runs below them. Runs that are left out of the table are logged.

    Returns:
        A dict for each group. It has the keys `label`, `agent`, `game`, `runs`, `paths`, `seeds` and `finished`, the
            settings that differ between groups, and each metric's mean at the end of the runs. The bounds of a metric's
            95% interval have its name with `_low` and `_high` appended. They equal the mean if it is exact, and are NaN
            if no interval can be given.

    Raises:
        GamesenvError: If there is no run to report on, or a run is damaged.
    """
    from gamesenv_train.reports import estimates, groups

    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(map(estimates.final_row, groups.read([Path(path) for path in listed]).groups))
