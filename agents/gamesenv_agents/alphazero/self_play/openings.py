"""The beginnings of self-play's games: a random opening, and the seats that `greedy` plays."""

import numpy as np

from gamesenv.core.simulator.rows import Flags, Rows
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv_agents.alphazero.self_play.moves import Openings
from gamesenv_agents.alphazero.settings import AlphaZeroSettings


def _greedy_seats(shape: tuple[int, int], chance: float, rng: np.random.Generator) -> Flags:
    """With many seats, pure self-play learns to count on the others to stop the leader. Greedy rivals prevent that."""
    draws = rng.random(shape)
    greedy = draws < chance
    greedy[np.arange(len(draws)), draws.argmax(axis=1)] = False  # One seat is always the agent's.
    return greedy


def _most_level(candidates: Rows, draws: int, search: Search, evaluator: Evaluator) -> Rows:
    """Return the most even of each `draws` candidates, by the network's values. A lopsided game teaches little."""
    values = Search(search.simulator, 0, search.settings).run(candidates, evaluator).values
    leads = values.max(axis=1).reshape(-1, draws)
    chosen: Rows = candidates[draws * np.arange(len(leads)) + leads.argmin(axis=1)]
    return chosen


def new_openings(
    count: int, search: Search, settings: AlphaZeroSettings, judge: Evaluator | None, rng: np.random.Generator
) -> Openings:
    """Return `count` beginnings. With a `judge`, each is the most level of `settings.opening_draws` random ones."""
    simulator = search.simulator
    draws = 1 if judge is None else settings.opening_draws
    plies = rng.integers(settings.opening_plies + 1, size=count) * (rng.random(count) < settings.opening_share)
    positions = simulator.public(simulator.openings(np.repeat(plies, draws), rng))
    if judge is not None:
        positions = _most_level(positions, draws, search, judge)
    return Openings(positions, _greedy_seats((count, simulator.seats), settings.greedy_seats, rng))
