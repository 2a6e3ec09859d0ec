"""Python functions that do what `gamesenv sweep` and `gamesenv report` do."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gamesenv import Game, GamesenvError
from gamesenv.core.drawing import display
from gamesenv.core.errors import checked_int, short_repr, unknown_name
from gamesenv.core.seeding import MAX_SEED
from gamesenv.games.catalog import as_game
from gamesenv_agents import registry
from gamesenv_agents.common import user_code
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.common.user_code import Code
from gamesenv_agents.runs.config import holds_a_run
from gamesenv_train.api import PathLike, folder_stem, fresh_folder
from gamesenv_train.training import interrupts, settings
from gamesenv_train.training.cell_progress import Show, progress_for

if TYPE_CHECKING:
    from gamesenv_train.reports.answers import Answer
    from gamesenv_train.sweeps.planning import Arm

ELO_GAMES = 20
"""The default number of games for each pairing in a report's Elo tournament."""
MOST_ELO_GAMES = 2000


@dataclass(frozen=True)
class SweptRun:
    """One run of a sweep. It can be passed in place of its folder wherever a path is expected.

    Attributes:
        path: The run folder.
        label: The label of the run's arm.
        seed: The run's seed.
        code: Your own objects that the run was trained with, keyed by setting. The agent needs them to play.
        finished: False if the sweep was interrupted in a notebook while this run was training.
    """

    path: Path
    label: str
    seed: int
    code: Code = field(default_factory=dict, repr=False)
    finished: bool = True

    def __fspath__(self) -> str:
        return os.fspath(self.path)


@dataclass(frozen=True)
class Report:
    """The result of `report`. A notebook displays its answer, its table and its main chart.

    Attributes:
        path: The path of the page, `report.html`.
        rows: The final table, as `summarize` returns it. With `elo=True`, each row also has the keys `elo`, `elo_low`
            and `elo_high`.
        verdict: For each game, a comparison in words of its best group with each other group.
    """

    path: Path
    rows: list[dict[str, Any]] = field(repr=False)
    verdict: list[str]
    answers: list["Answer"] = field(default_factory=list, repr=False)

    def _repr_html_(self) -> str:
        from gamesenv_train.reports import tables

        parts = []
        for answer in self.answers:
            headline, *reasons = map(display.text, answer.lines())
            parts += [f'<div style="font-weight: bold">{headline}</div>', *reasons]
            parts.append(display.table(*tables.for_people(answer.rows)))
        plots = sorted(self.path.parent.glob("elo-*.png")) or sorted(self.path.parent.glob("learning*.png"))
        parts += [display.image(plot.read_bytes(), "png", "Strength over training", 760) for plot in plots]
        return "".join([*parts, display.text(f"The whole report is {self.path}. Open it in a browser.")])


def _check_arms(arms: Any) -> None:
    if not (isinstance(arms, Mapping) and arms and all(isinstance(arm, Mapping) for arm in arms.values())):
        raise GamesenvError(
            f'arms takes settings by label, like {{"plain": {{}}, "wide": {{"width": 256}}}}; got {short_repr(arms)}.'
        )


def _arms_by_folder(
    settings_class: type[RunSettings],
    game: Game,
    arms: Mapping[str, Mapping[str, Any]],
    values: Mapping[str, Any],
    call: str,
) -> dict[str, "Arm"]:
    """Combine each arm with the shared settings in `values`, and return the arms keyed by their folders' names."""
    from gamesenv_train.sweeps import launching, planning  # These modules import torch.

    by_folder = {}
    for label, arm in arms.items():
        shared = {name: value for name, value in values.items() if name not in arm and value is not None}
        given = settings.merged(shared, {"label": label, **arm}, settings_class.unit)
        own, code = settings.from_python(settings_class, given)
        launcher = launching.Launcher(settings_class, launching.pickled(game, code), lambda *run: call)
        by_folder[planning.folder_name(str(label))] = planning.Arm(own, code, launcher)
    if len({name.casefold() for name in by_folder}) < len(arms):
        raise GamesenvError("Two arms' labels differ only by case, so on some systems they would share a folder.")
    labels = [arm.values.get("label") for arm in by_folder.values() if arm.code]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise GamesenvError(
            f"Two arms with your own code have the label {short_repr(repeated[0])}, so a report would pool their runs. "
            "Give each arm a label of its own."
        )
    return by_folder


def sweep(
    agent: str,
    game: Game | str,
    *,
    arms: Mapping[str, Mapping[str, Any]],
    seeds: int = 3,
    out: PathLike | None = None,
    resume: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    progress: Show | None = None,
    **values: Any,
) -> list[SweptRun]:
    """Train each arm with several seeds, as `gamesenv sweep` does. Runs that `out` already holds are kept.

    An arm is one combination of settings that the experiment compares with the others.

    An interrupt makes the active runs save a checkpoint and stop. In a notebook the runs that have started are then
    returned. Anywhere else `KeyboardInterrupt` is raised, so Ctrl-C stops a script as usual.

    Args:
        agent: "dqn", "alphazero", "genetic", or the name of an agent from another package.
        game: A game, or its name.
        arms: A mapping from each arm's label to its own settings, which may be objects of your own, as in `train`. A
            value of None gives the arm the default in place of a shared setting.
        seeds: The number of runs of each arm. Their seeds count up from the setting `seed`.
        out: The folder for the runs, each of which goes in `LABEL/seed-N`. The default is a new one in `runs/`.
        resume: Keep the runs in `out` although they used your own code or game. Without it such runs are refused,
            because a sweep cannot tell whether that code has changed. With it you say that it has not.
        jobs: The number of runs to train at a time. The default is one for each core.
        ray: The address of a Ray cluster to train on.
        progress: A function that is called with the completed fraction of the sweep, from 0 to 1, and a status text. In
            a notebook, the default is a progress bar.
        **values: The settings that all arms share, such as `minutes`.

    Returns:
        The runs, ordered by seed and then by arm.

    Raises:
        GamesenvError: If the input is invalid, before any run starts. If a run fails, once the others have ended.
    """
    settings_class = registry.settings_class(agent)
    game = as_game(game)
    _check_arms(arms)
    if any("seed" in arm for arm in arms.values()):
        raise GamesenvError("All arms have the same seeds. Give their number as seeds=, and the first as seed=.")
    if resume and not out:
        raise GamesenvError("resume=True goes on with the sweep in a folder. Name that folder as out=.")
    call = f"gamesenv_train.sweep({agent!r}, {str(game)!r}, arms={list(arms)}, seeds={seeds})"
    this_call = interrupts.Call()
    with this_call.running():
        from gamesenv_train.sweeps import planning  # These modules import torch.
        from gamesenv_train.training import run_log

        by_folder = _arms_by_folder(settings_class, game, arms, values, call)
        first_seed = settings_class.checked({"seed": next(iter(by_folder.values())).values.get("seed", 0)}).seed
        all_seeds = range(first_seed, first_seed + checked_int("seeds", seeds, 1, planning.MAX_RUNS))
        jobs = None if jobs is None else checked_int("jobs", jobs, 1, 1024)
        folder = Path(out) if out else fresh_folder(f"{folder_stem(game, settings_class)}-sweep")
        planned = planning.plan(settings_class, game, by_folder, all_seeds, folder, resume)
        try:
            planning.run(planned, jobs, ray, progress_for(progress))
        except KeyboardInterrupt as interrupt:
            message = (
                f"{sum(run_log.is_finished(job.folder) for job in planned)} of {len(planned)} runs are finished. To "
                f"finish the others, make the same call with out={str(folder)!r}, resume=True."
            )
            if not this_call.stopped(interrupt, message):
                raise
        else:
            if failed := [job for job in planned if job.error]:
                raise GamesenvError(
                    f"{len(failed)} of {len(planned)} runs failed. That in {failed[0].folder}: {failed[0].error}"
                )
    code_of = {folder / name: arm.code for name, arm in by_folder.items()}
    return [
        SweptRun(
            job.folder,
            job.values["label"],
            job.values["seed"],
            code_of[job.folder.parent],
            run_log.is_finished(job.folder),
        )
        for job in planned
        if holds_a_run(job.folder)
    ]


def report(
    paths: PathLike | Sequence[PathLike],
    *,
    elo: bool = False,
    games: int = ELO_GAMES,
    x: Literal["seconds", "steps"] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    code: Sequence[Any] | Code = (),
    arms: Mapping[str, Mapping[str, Any]] | None = None,
    seed: int = 0,
) -> Report:
    """Write a report that says which runs are better and how sure that is, as `gamesenv report` does.

    Args:
        paths: Run folders, folders with runs below them, or the results of `train` and `sweep`.
        elo: Also rate each run's earlier and final weights in one tournament with the baselines, and compare the
            groups by that rating. Otherwise they are compared by their final evaluations.
        games: The number of games for each pairing of two players in that tournament.
        x: The x-axis of the learning curves. The default is steps for one kind of agent, and time for several.
        out: The folder for the report. The default is a new one in `runs/`.
        overwrite: Replace the report in `out`.
        code: Your own networks and selection rules, for runs that are given by their folders. They are found by name.
        arms: The `arms` of a sweep that is given by its folder. Each run then plays with the objects of the arm that
            has its label. Use this where names do not tell the objects apart, as with two lambdas.
        seed: The random seed of the games that the report plays.

    Returns:
        The path of the report's page, its final table and its verdict.

    Raises:
        GamesenvError: If an argument is invalid, there is no run to report on, or `out` already holds a report.
    """
    from gamesenv_train.reports import assembly  # This imports torch and Matplotlib.
    from gamesenv_train.reports.players import OwnCode

    checked_int("The seed", seed, 0, MAX_SEED)
    checked_int("The number of games", games, 1, MOST_ELO_GAMES)
    if x not in (None, "seconds", "steps"):
        raise unknown_name("x", x, ["seconds", "steps"])
    if out:
        assembly.check_free(Path(out), overwrite)
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if arms is not None:
        _check_arms(arms)
    own_code = OwnCode(
        by_folder={Path(path).resolve(): own for path in listed if (own := getattr(path, "code", None))},
        by_label={arm.get("label", label): user_code.with_names(arm)[1] for label, arm in (arms or {}).items()},
    )
    with user_code.offering(code.values() if isinstance(code, Mapping) else code):
        contents = assembly.make([Path(path) for path in listed], seed, x, games if elo else None, own_code)
    page = assembly.write(contents.files, Path(out) if out else fresh_folder("report"), overwrite)
    verdict = [comparison.sentence for answer in contents.answers for comparison in answer.comparisons]
    return Report(page, contents.rows, verdict, contents.answers)
