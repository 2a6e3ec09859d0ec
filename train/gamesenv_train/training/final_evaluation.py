"""The evaluation of a run when its training has ended. It is stored as `evaluation.json`, and reports read it."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from gamesenv import Game, Player
from gamesenv.arena.evaluation import Evaluation, measure
from gamesenv.arena.grading import Grade
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.core.system.files import putting_off_files_in_use, write_atomically
from gamesenv.core.system.notices import announcing
from gamesenv.records.text import read_limited
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_train.training.time_sharing import Measurement

GAMES = 4000
GAMES_WITH_SEARCH = 200
GAMES_AGAINST_GREEDY = 100
POSITIONS = 1000
SHARE = 0.05
"""The longest time that the final evaluation takes, as a fraction of the time of training."""
SHORT_RUN_SECONDS = 10.0
"""The time that it may take however short the training was."""
_RANDOM, _GREEDY, _GRADE = "the match against random", "the match against greedy", "the grade"
_MAX_BYTES = 1_000_000


class Estimate(NamedTuple):
    """A figure with its 95% interval. The bounds equal the figure if it is exact, and are NaN if they are unknown."""

    value: float
    low: float
    high: float


class _Stored(BaseModel):
    """The content of `evaluation.json`."""

    model_config = ConfigDict(ser_json_inf_nan="null")

    format: Literal[1] = 1
    steps: int
    """The number of training steps behind the weights that were evaluated."""
    figures: dict[str, tuple[float, float | None, float | None]]
    """The value, lower bound and upper bound of each metric. An unknown bound is None."""


@dataclass(frozen=True)
class FinalEvaluation:
    """The results of a run's final weights. A part is None if the game or the time does not allow it."""

    against_random: Evaluation | None
    against_greedy: Evaluation | None
    grade: Grade | None

    def figures(self) -> dict[str, Estimate]:
        """Return the results, keyed by the names of the corresponding metrics in `metrics.csv`."""
        results = {"random": self.against_random, "greedy": self.against_greedy}
        figures = {
            f"eval/return_vs_{name}": Estimate(result.mean_return, result.mean_return_low, result.mean_return_high)
            for name, result in results.items()
            if result
        }
        if (grade := self.grade) is None or grade.exploitability is None:
            return figures
        by_solver = {f"grade/worst_case_{seat}": value for seat, value in enumerate(grade.worst_case or ())}
        for name, value in (by_solver | {"grade/exploitability": grade.exploitability}).items():
            bound = value if grade.draws == 1 else math.nan
            figures[name] = Estimate(value, bound, bound)
        if grade.optimal_share is not None and grade.optimal_share_interval:
            figures["grade/optimal_share"] = Estimate(grade.optimal_share, *grade.optimal_share_interval)
        return figures

    def write(self, folder: Path, steps: int) -> None:
        """Store the figures in the run folder, as those of its weights after `steps` steps."""
        from gamesenv_agents.runs import folders  # It imports torch, which `--help` should not wait for.

        stored = _Stored(steps=steps, figures=dict(self.figures()))
        with putting_off_files_in_use():
            write_atomically(folder / folders.EVALUATION, stored.model_dump_json(indent=2).encode() + b"\n")


def evaluate(player: Player, game: Game, settings: RunSettings, seconds_trained: float) -> FinalEvaluation:
    """Play a trained player against `random` and `greedy`, and grade it if the game is small enough.

    The games depend on the run's seed, so that the sampling errors of different seeds are independent. In a slow game
    the samples shrink, so that the evaluation keeps to its `SHARE` of `seconds_trained`.
    """
    from gamesenv_train.training import monitor  # It imports torch, which `--help` should not wait for.

    seed = settings.seed + 1
    fewest = settings.eval_games or 0
    seats = game.num_players
    games = GAMES_WITH_SEARCH if settings.searches or game.is_slow else GAMES
    play = partial(measure, player, game, seed=seed)
    measurements = {_RANDOM: Measurement(partial(play, "random"), max(games, fewest), seats)}
    if not what_is_hidden(game.public):
        against_greedy = partial(play, "greedy", opening_plies=None)
        measurements[_GREEDY] = Measurement(against_greedy, max(GAMES_AGAINST_GREEDY, fewest), seats)
    if monitor.can_be_graded(game):
        measurements[_GRADE] = Measurement(
            partial(monitor.grade_if_small, player, game, seed=seed), POSITIONS, POSITIONS
        )
    plan = monitor.EvaluationPlan.of(settings, game)
    seconds = max(SHARE * seconds_trained, SHORT_RUN_SECONDS) if plan.is_time_limited else math.inf
    with announcing("evaluating the trained agent"):
        results = {name: each.result for name, each in plan.time_sharer().measure(measurements, seconds).items()}
    return FinalEvaluation(results.get(_RANDOM), results.get(_GREEDY), results.get(_GRADE))


def read(folder: Path, steps: int) -> dict[str, Estimate]:
    """Return the stored figures by metric, or `{}` if the run's weights after `steps` steps were never evaluated.

    Raises:
        GamesenvError: If `evaluation.json` is damaged.
    """
    from gamesenv_agents.runs import config, folders  # It imports torch, which `--help` should not wait for.

    path = folder / folders.EVALUATION
    if not path.is_file():
        return {}
    try:
        stored = _Stored.model_validate_json(read_limited(path, _MAX_BYTES))
    except ValidationError as error:
        reason = f"{folders.EVALUATION} cannot be read ({error.errors()[0]['msg']}). Delete it to report without it."
        raise config.damaged(folder, reason) from None
    if stored.steps != steps:
        return {}
    return {
        name: Estimate(*(math.nan if number is None else number for number in figure))
        for name, figure in stored.figures.items()
    }
