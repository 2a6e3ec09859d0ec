"""Watches a training run: says when to save and when to stop, evaluates the agent, and writes the metrics."""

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
"""Seconds between rows of metrics, at most."""
EVALUATION_SHARE = 0.25
"""Of a timed run, at most. A slow machine leaves rows out, and keeps its minutes for learning."""
_FIRST_SNAPSHOT = 2.0
"""CPU seconds. Each later one comes after twice as many."""
_LAST_SNAPSHOT_SHARE = 0.85
"""A later one would be nearly the final weights."""


@dataclass(frozen=True)
class EvaluationPlan:
    """How often and how closely the agent is evaluated."""

    rows: int = 20
    """Rows of metrics, and checkpoints, after the first."""
    opponents: tuple[str, ...] = ("random",)
    games: int = 200
    positions: int = 1000
    simulations: int | None = None
    """For an agent that searches."""
    seed: int = 0
    """Seeds the games and the positions. It is the run's own, so that the seeds of a group do not share their luck."""

    @classmethod
    def sized(cls, searches: bool, eval_games: int | None) -> Self:
        """Return a plan with the numbers of games and positions for an agent. One that searches gets fewer."""
        return cls(games=eval_games or 24, positions=200) if searches else cls(games=eval_games or cls.games)

    @classmethod
    def of(cls, settings: RunSettings, game: Game) -> Self:
        baselines = ("random",) if what_is_hidden(game) else settings.baselines
        opponents = tuple(baselines if settings.eval_opponents is None else settings.eval_opponents)
        plan = replace(cls.sized(settings.searches, settings.eval_games), opponents=opponents, seed=settings.seed)
        if not settings.searches:
            return plan
        # A player that searches is slow to evaluate, so it is evaluated about once a minute.
        rows = min(max(round(settings.minutes or 10), 4), 20)
        return replace(plan, rows=rows, simulations=getattr(settings, "eval_simulations", None))

    def metric_name(self, opponent: str) -> str:
        """Its kind, or its whole spec where two opponents are of one kind."""
        kinds = [each.partition(":")[0] for each in self.opponents]
        kind = opponent.partition(":")[0]
        return re.sub(r"\W+", "_", kind if kinds.count(kind) == 1 else opponent)


class Monitor:
    """It evaluates with seeds of its own and returns nothing to the agent, so it cannot steer learning."""

    show: Callable[[float, str], None] | None = None
    """Is told the share of training that is done, and the latest figures in words."""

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
        """`save` writes a checkpoint. `keep` adds the weights to the run's history, and is given the CPU seconds."""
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
        """It is due at so many seconds or so many rounds, whichever comes first. The last one took `cost` seconds."""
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
        """Evaluate the agent as it is, which also compiles all that is needed. Then start the clock."""
        with self._cpu.paused() as seconds:
            self._keep(seconds if steps else 0.0)
        if steps != self._written_steps:
            self._write_row(steps)
        self.progress.start_clock()

    def update(self, steps: int) -> None:
        """Call it between rounds. It may write a checkpoint and a row of metrics, and may raise `Stopped`."""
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
