"""Fitness in an external Gymnasium environment, which has one seat and so is no `Game`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gamesenv import GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv.core.rows import Floats, Mask, Observation
from gamesenv.envs.external.spaces import Layout
from gamesenv_agents.genetic.fitness import Candidates, FitnessEvaluator, Matchups
from gamesenv_agents.genetic.genomes import RandomPlay

MAX_STEPS = 10_000
"""A longer game is cut off with its rewards so far."""
_SAMPLED_TURNS = 500

_Policy = Callable[[Observation, Mask, int], int]
"""From the board, the mask and the number of steps so far to an action."""


def _random_legal(mask: Mask, rng: np.random.Generator) -> int:
    legal = np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))])


class SingleSeatFitnessEvaluator(FitnessEvaluator):
    seats = 1

    def __init__(self, env: Any) -> None:
        self._env = env
        self._layout = Layout.of([(env.observation_space, env.action_space)])

    def seat_opponent(self, spec: Any) -> None:
        if spec not in (None, "random"):
            raise GamesenvError(f"On an external environment the opponent is 'random', got {short_repr(spec)}.")

    def sizes(self) -> tuple[tuple[int, ...], int]:
        return self._layout.shape, self._layout.actions

    def _play_game(self, seed: int, policy: _Policy) -> float:
        env = self._env
        observation, info = env.reset(seed=seed)
        total = 0.0
        for step in range(MAX_STEPS):
            if "action_mask" not in info and env.has_wrapper_attr("action_masks"):
                info = {"action_mask": env.get_wrapper_attr("action_masks")()}
            action = policy(self._layout.read_board(observation), self._layout.read_mask(observation, info), step)
            observation, reward, terminated, truncated, info = env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        if not np.isfinite(total):
            raise GamesenvError(f"Genetic needs finite rewards, got the return {total}.")
        return total

    def random_play(self) -> RandomPlay:
        rng = np.random.default_rng(0)
        turns: list[tuple[Observation, Mask, int, bool]] = []

        def policy(board: Observation, mask: Mask, step: int) -> int:
            turns.append((board.ravel(), mask, _random_legal(mask, rng), step > 0))
            return turns[-1][2]

        games = 0
        while len(turns) < _SAMPLED_TURNS:
            games += 1
            self._play_game(games, policy)
        return RandomPlay(self._layout.shape, *map(np.array, zip(*turns, strict=True)))

    def _play_matchup(self, candidates: Candidates, matchups: Matchups, game: int, actions: list[int]) -> float:
        rng = np.random.default_rng(matchups.seeds[game])
        genes = candidates.genes[matchups.seating[game, 0]]

        def policy(board: Observation, mask: Mask, step: int) -> int:
            in_opening = step < matchups.opening_plies[game]
            actions.append(
                _random_legal(mask, rng) if in_opening else int(candidates.genome.act(genes, board, mask)[0])
            )
            return actions[-1]

        return self._play_game(int(rng.integers(2**31)), policy)

    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        returns = np.zeros((len(matchups.seeds), 1))
        for game in range(len(returns)):
            log = actions if game == 0 and actions is not None else []
            returns[game] = self._play_matchup(candidates, matchups, game, log)
        return returns
