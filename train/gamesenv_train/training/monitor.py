"""Supervises a training run: decides when to save and to stop, evaluates the agent, and writes the metrics."""

import copy
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self, cast

from stable_baselines3.common.logger import Logger

import gamesenv
from gamesenv import Game, Player
from gamesenv.arena import openings
from gamesenv.arena.evaluation import Evaluation, measure
from gamesenv.arena.openings import Opening
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.core.seeding import make_rng
from gamesenv.players.guided import GuidedPlayer
from gamesenv.search.exact.solver import is_small
from gamesenv_agents.common.progress import Progress
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_train.training import metrics
from gamesenv_train.training.cpu_time import CpuClock
from gamesenv_train.training.stopping import StopRequest

LONGEST_GAP = 300.0
"""The longest time between two rows of metrics, in seconds."""
EVALUATION_SHARE = 0.25
"""The largest fraction of a timed run to spend on saving and evaluating. A slow machine writes fewer rows."""
_FIRST_SNAPSHOT = 2.0
"""The CPU seconds after which weights are first added to the history. The time doubles for each later snapshot."""
_LAST_SNAPSHOT_SHARE = 0.85
"""The fraction of training after which no snapshot is taken, since it would be close to the final weights."""


@dataclass(frozen=True)
class EvaluationPlan:
    """The schedule and the sample sizes of the evaluations during training."""

    rows: int = 20
    """The number of rows of metrics to write after the initial one. A checkpoint is saved with each."""
    opponents: tuple[str, ...] = ("random",)
    games: int = 200
    """The number of games against each opponent for one row."""
    positions: int = 1000
    """The number of positions from which the share of optimal moves is estimated."""
    simulations: int | None = None
    """The simulations per move with which an agent that searches is evaluated. It is None for other agents."""
    seed: int = 0
    """The seed of the games and positions. It is the run's own, so that runs have independent sampling errors."""

    @classmethod
    def sized(cls, searches: bool, eval_games: int | None) -> Self:
        """Return a plan with the numbers of games and positions for an agent. One that searches gets fewer."""
        return cls(games=eval_games or 24, positions=200) if searches else cls(games=eval_games or cls.games)

    @classmethod
    def of(cls, settings: RunSettings, game: Game) -> Self:
        """Return the plan for a run with these settings on this game."""
        baselines = ("random",) if what_is_hidden(game) else settings.baselines
        opponents = tuple(baselines if settings.eval_opponents is None else settings.eval_opponents)
        plan = replace(cls.sized(settings.searches, settings.eval_games), opponents=opponents, seed=settings.seed)
        if not settings.searches:
            return plan
        # A player that searches is slow to evaluate, so it is evaluated about once a minute.
        rows = min(max(round(settings.minutes or 10), 4), 20)
        return replace(plan, rows=rows, simulations=getattr(settings, "eval_simulations", None))

    def metric_name(self, opponent: str) -> str:
        """Return the opponent's name in metrics: its kind, like "mcts", or its whole spec if two share a kind."""
        kinds = [each.partition(":")[0] for each in self.opponents]
        kind = opponent.partition(":")[0]
        return re.sub(r"\W+", "_", kind if kinds.count(kind) == 1 else opponent)


class Monitor:
    """Saves checkpoints and snapshots between the rounds of a run, and logs evaluations of the agent.

    It evaluates with its own random generators and returns nothing to the agent, so it cannot affect learning.
    """

    show: Callable[[float, str], None] | None = None
    """An optional callback that gets the completed fraction of training and the latest figures as text."""

    def __init__(
        self,
        folder: Path,
        game: Game,
        player: Player,
        plan: EvaluationPlan,
        progress: Progress,
        steps: int,
        save: Callable[[], None],
        keep: Callable[[float], None],
        stop: StopRequest,
    ) -> None:
        """Open the run's metrics, and schedule the first row and the first snapshot.

        Args:
            folder: The run folder.
            game: The game to evaluate on.
            player: A player that always uses the agent's current weights.
            plan: The schedule and the sample sizes of the evaluations.
            progress: The run's progress, which the agent advances.
            steps: The number of steps that the agent has already trained for.
            save: A function that writes a checkpoint.
            keep: A function that adds the current weights to the run's history, given the CPU seconds so far.
            stop: The record of whether a signal has asked the run to stop.
        """
        self._game = game
        self._player = player
        self._plan = plan
        self.progress = progress
        self._save = save
        self._keep = keep
        self._stop = stop
        self._figures = ""
        self.logger: Logger = metrics.open_logger(folder, steps)
        self._graded = is_small(game)
        self._written_steps = metrics.last(folder).get("steps", -1)
        self._cpu = CpuClock(metrics.last(folder).get(metrics.CPU_SECONDS, progress.seconds))
        self._next_snapshot = max(2 * self._cpu.seconds, _FIRST_SNAPSHOT)
        self._plan_next_row(0.0)

    def _plan_next_row(self, cost: float) -> None:
        """Set the time and the round at which the next row is due. The last row took `cost` seconds to make."""
        progress = self.progress
        rows = self._plan.rows
        if progress.rounds:
            gap = LONGEST_GAP
            self._due_rounds = (progress.done * rows // progress.rounds + 1) * progress.rounds / rows
        else:
            gap = max(60 * (progress.minutes or 0) / rows, cost / EVALUATION_SHARE)
            self._due_rounds = math.inf
        self._due_seconds = progress.seconds + min(gap, LONGEST_GAP)

    def start(self, steps: int) -> None:
        """Evaluate the agent before it learns, which also compiles what is needed, and then start the run's clock."""
        with self._cpu.paused() as seconds:
            self._keep(seconds if steps else 0.0)
        if steps != self._written_steps:
            self._write_row(steps)
        self.progress.start_clock()

    def update(self, steps: int) -> None:
        """Save a snapshot, a checkpoint and a row of metrics if they are due. Call this between rounds.

        Raises:
            Stopped: If a signal has asked the run to stop. The checkpoint is saved first.
        """
        share = self.progress.share
        if self._cpu.seconds >= self._next_snapshot and share < _LAST_SNAPSHOT_SHARE:
            with self._cpu.paused() as seconds:
                self._keep(seconds)
                self._next_snapshot = 2 * seconds
        due = self.progress.done >= self._due_rounds or self.progress.seconds >= self._due_seconds
        if (due or self._stop.number) and share < 1:
            started = time.perf_counter()
            self._save()
            self._write_row(steps)
            self._plan_next_row(time.perf_counter() - started)
        if self.show:
            if steps != self._written_steps:  # 100% is shown only with the final figures.
                share = min(share, 0.99)
            self.show(share, f"{steps:,} steps  {self._figures}")

    def finish(self, steps: int) -> None:
        """Save the final checkpoint and the final row of metrics."""
        self._save()
        if steps != self._written_steps:
            self._write_row(steps)
        self.update(steps)

    def _write_row(self, steps: int) -> None:
        with self._stop.all_saved(), self._cpu.paused() as seconds:
            self.logger.record(metrics.CPU_SECONDS, seconds)
            self._evaluate()
        self.logger.dump(steps)
        self._written_steps = steps

    def _evaluate(self) -> None:
        self.logger.record("time/seconds", self.progress.seconds)
        self.logger.record(metrics.SHARE, self.progress.share)
        if self._plan.simulations is None:
            self._figures = self._record(self._player, "")
            return
        # Search plays well even with an untrained network, so the bare network shows better what has been learnt.
        self._record(self._searching(0), "bare_")
        self._figures = self._record(self._searching(self._plan.simulations), "")

    def _searching(self, simulations: int) -> Player:
        player = cast(GuidedPlayer, copy.copy(self._player))
        player.simulations = simulations
        return player

    @cached_property
    def _openings(self) -> list[Opening]:
        wanted = math.ceil(self._plan.games / self._game.num_players)
        return list(islice(openings.choose(self._game, None, wanted, make_rng(self._plan.seed)).openings, wanted))

    def _measure(self, player: Player, opponent: str) -> Evaluation:
        """Play from the arena's openings, except against `random`: other opponents would repeat a few games."""
        chosen = None if opponent == "random" else openings.Choice(iter(self._openings), plies=0)
        games = max(self._plan.games, self._game.num_players)
        return measure(player, self._game, opponent, games, self._plan.seed, chosen=chosen)

    def _record(self, player: Player, prefix: str) -> str:
        """Evaluate the player, log the results, and return the main ones as text for the progress bar."""
        plan = self._plan
        figures = ""
        for opponent in plan.opponents:
            result = self._measure(player, opponent)
            self.logger.record(f"eval/{prefix}return_vs_{plan.metric_name(opponent)}", result.mean_return)
            interval = f"{result.mean_return_low:+.2f} to {result.mean_return_high:+.2f}"
            figures = f"vs {opponent} {result.mean_return:+.2f} ({interval})"
        if not self._graded:
            return figures
        grade = gamesenv.grade(player, self._game, positions=plan.positions, seed=plan.seed)
        for seat, value in enumerate(() if prefix else grade.worst_case or ()):
            self.logger.record(f"grade/worst_case_{seat}", value)
        self.logger.record(f"grade/{prefix}exploitability", grade.exploitability)
        if grade.optimal_share is not None:
            self.logger.record(f"grade/{prefix}optimal_share", grade.optimal_share)
        return f"{figures}  exploitability {grade.exploitability:.2f}"
