"""AlphaZero as a training run."""

import torch

from gamesenv import Game
from gamesenv.search import workers
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.actor_pool import PoolFactory, ThreadActorPool
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_train.monitor import EvaluationPlan, Monitor
from gamesenv_train.settings import AlphaZeroRunSettings
from gamesenv_train.training import Training

OPPONENTS = ("random", "alphabeta:2", "mcts:200")
_MOST_ACTORS = 64


def prepare(game: Game, settings: AlphaZeroRunSettings, make_pool: PoolFactory = ThreadActorPool) -> Training:
    torch.set_flush_denormal(True)
    given = settings.model_dump(include=set(AlphaZeroSettings.model_fields), exclude_unset=True)
    if settings.minutes:  # A timed run cannot be repeated anyway, so it may depend on the machine.
        given.setdefault("actors", min(max(workers.cores(), 2), _MOST_ACTORS))
    agent = AlphaZero(game, seed=settings.seed, device=settings.device, **given)
    agent.make_pool = make_pool

    def learn(monitor: Monitor) -> None:
        def report(progress: float, metrics: dict[str, float]) -> None:
            for name, value in metrics.items():
                monitor.logger.record_mean(name, value)
            monitor.update(agent.positions)

        agent.follow(monitor.progress, report)

    # Measuring a player that searches is dear, so a short run does it less often.
    rows = min(max(round(settings.minutes or 10), 4), 20)
    measures = EvaluationPlan(rows, OPPONENTS, games=24, positions=200)
    return Training(game, settings.model_copy(update=agent.settings.model_dump()), agent, agent, agent, learn, measures)
