"""Watches a training run: keeps its clock, measures the agent, and writes metrics and weights."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stable_baselines3.common.logger import Logger

import gamesenv
from gamesenv import Game, Player
from gamesenv.search.solver import whole_game
from gamesenv_agents import runs
from gamesenv_train.metrics import open_logger

LONGEST_GAP = 300.0
"""Seconds between rows of metrics, at most."""

Watcher = Callable[[float, str, str], None]
"""Is told the share of training that is done, the latest figures in words, and any new chart to show below."""


@dataclass(frozen=True)
class Measures:
    """How often and how closely the agent is measured."""

    rows: int = 20
    """Rows of metrics, and checkpoints, after the first."""
    opponents: tuple[str, ...] = ("random",)
    games: int = 200
    positions: int = 1000


class Monitor:
    """Measures with seeds of its own and returns nothing to the learner, so it cannot steer learning."""

    def __init__(
        self,
        folder: Path,
        game: Game,
        learner: runs.Learner,
        player: Player,
        measures: Measures,
        watcher: Watcher | None,
    ) -> None:
        self.folder, self._game, self._learner, self._player = folder, game, learner, player
        self._measures, self._watcher, self._figures = measures, watcher, ""
        self.logger: Logger = open_logger(folder)
        self._graded = whole_game(game.public) is not None
        self._row, self._written_at, self._written_steps = 0, 0.0, -1
        self._started: float | None = None

    @property
    def seconds(self) -> float:
        return 0.0 if self._started is None else time.monotonic() - self._started

    def start(self) -> None:
        """Measure the untrained agent, which also compiles all that is needed, and then start the clock."""
        self.write(0)
        self._started = time.monotonic()

    def update(self, progress: float, steps: int, chart: str = "") -> None:
        due = int(progress * self._measures.rows) > self._row or self.seconds - self._written_at > LONGEST_GAP
        if due and progress < 1:
            self._row = int(progress * self._measures.rows)
            self.write(steps)
        if self._watcher:
            self._watcher(progress, f"{steps:,} steps  {self._figures}", chart)

    def finish(self, steps: int) -> None:
        if steps != self._written_steps:
            self.write(steps)
        self.update(1.0, steps)

    def save(self) -> None:
        runs.write_weights(self.folder, self._learner.tensors(), self._learner.counters())

    def write(self, steps: int) -> None:
        self.save()
        self.logger.record("time/seconds", self.seconds)
        for opponent in self._measures.opponents:
            result = gamesenv.evaluate(self._player, self._game, opponent, games=self._measures.games, seed=0)
            self.logger.record(f"eval/return_vs_{opponent.partition(':')[0]}", result.mean_return)
            self._figures = f"vs {opponent} {result.mean_return:+.2f}"
        if self._graded:
            grade = gamesenv.grade(self._player, self._game, positions=self._measures.positions)
            for seat, value in enumerate(grade.worst_case or ()):
                self.logger.record(f"grade/worst_case_{seat}", value)
            self.logger.record("grade/exploitability", grade.exploitability)
            if grade.optimal_share is not None:
                self.logger.record("grade/optimal_share", grade.optimal_share)
            self._figures += f"  exploitability {grade.exploitability:.2f}"
        self.logger.dump(steps)
        self._written_at, self._written_steps = self.seconds, steps
