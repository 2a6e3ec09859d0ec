"""The genetic agent as a training run."""

import numpy as np

from gamesenv import Game
from gamesenv_agents import Genetic, runs
from gamesenv_agents.files import write_atomically
from gamesenv_agents.genetic.settings import GENERATIONS, GeneticSettings
from gamesenv_train.monitor import EvaluationPlan, Monitor
from gamesenv_train.settings import DEFAULT_MINUTES, GeneticRunSettings
from gamesenv_train.training import Training, try_opponent

_BLOCKS = " ▁▂▃▄▅▆▇█"
_LINES = 3
_MOST_BARS = 39


def champion_bars(agent: Genetic) -> str:
    """Upright bars over their numbers, which read downwards. It fits 80 columns."""
    title, numbers, heights = agent.genome.bars(agent.champion)
    if len(numbers) > _MOST_BARS:
        title = f"{title} (the last {_MOST_BARS})"
        numbers = numbers[-_MOST_BARS:]
        heights = heights[-_MOST_BARS:]
    eighths = np.maximum(np.rint(heights * 8 * _LINES), 1).astype(int)
    bars = [[_BLOCKS[level] for level in (eighths - 8 * line).clip(0, 8)] for line in reversed(range(_LINES))]
    digits = zip(*(f"{number:{len(str(numbers[-1]))}}" for number in numbers), strict=True)
    lines = [" ".join(line).rstrip() for line in (*bars, *digits)]
    if agent.genome.kind == "values":
        peaks = agent.genome.peaks(agent.champion)[-len(numbers) :]
        lines.append(" ".join("^" if peak else " " for peak in peaks) + "  stops here")
    return "\n".join([f"The champion's {title}, after {agent.generation:,} generations:", *lines])


def prepare(game: Game, settings: GeneticRunSettings) -> Training:
    given = settings.model_dump(include=set(GeneticSettings.model_fields), exclude_unset=True)
    agent = Genetic(game, opponent=settings.opponent, seed=settings.seed, **given)
    try_opponent(agent.opponent, game)
    chosen = agent.settings.model_dump() | {"opponent": agent.opponent}
    if settings.minutes is None and settings.generations is None:
        chosen |= {"generations": GENERATIONS} if agent.genome.by_count else {"minutes": DEFAULT_MINUTES}
    settings = settings.model_copy(update=chosen)

    def learn(monitor: Monitor) -> None:
        def report(progress: float, metrics: dict[str, float]) -> None:
            for name, value in (metrics | {"generation": agent.generation}).items():
                monitor.logger.record(name, value)
            monitor.update(agent.counters()["steps"], lambda: champion_bars(agent))

        try:
            agent.follow(monitor.progress, report)
        finally:
            if agent.generation:
                write_atomically(monitor.folder / runs.INDIVIDUALS, agent.history.csv().encode())

    return Training(game, settings, agent, agent, agent, learn, EvaluationPlan(opponents=("random", "greedy")))
