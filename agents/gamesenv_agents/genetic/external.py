"""Someone else's masked environment as a ground, one game at a time through its standard API."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from gamesenv import GamesenvError
from gamesenv.core.rows import Floats, Mask, Observation
from gamesenv_agents.external import board_and_mask, board_space, checked_mask, counts_from_zero
from gamesenv_agents.genetic.fitness import OPPONENT, Candidates, FitnessEvaluator, Matchups
from gamesenv_agents.genetic.genomes import RandomPlay

Mover = Callable[[int, Observation, Mask], int]
"""From a seat and what it sees to its action."""

MAX_STEPS = 10_000
"""A longer game is cut off with its rewards so far."""
_PROBED_TURNS = 500


def _at_random(mask: Mask, rng: np.random.Generator) -> int:
    legal = np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))])


class ExternalFitnessEvaluator(FitnessEvaluator):
    """An AEC environment has a seat for each agent, and its opponent plays at random. A Gymnasium one has one seat."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._aec = hasattr(env, "agent_iter")
        self._agents = list(env.possible_agents) if self._aec else [None]
        self.seats = len(self._agents)
        found = [
            (env.observation_space(agent), env.action_space(agent))
            if self._aec
            else (env.observation_space, env.action_space)
            for agent in self._agents
        ]
        space, actions = found[0]
        self._board = board_space(space)
        readable = isinstance(self._board, spaces.Box | spaces.MultiBinary | spaces.Discrete)
        if not readable or not counts_from_zero(actions) or found != [found[0]] * self.seats:
            raise GamesenvError(
                f"Genetic needs array or Discrete observations and Discrete actions, the same for all; got {found}."
            )
        self._actions = int(actions.n)

    def sizes(self) -> tuple[tuple[int, ...], int]:
        return self._board.shape or (spaces.flatdim(self._board),), self._actions

    def _turn(self, mover: Mover, seat: int, observation: Any, info: dict[str, Any]) -> int:
        board, mask = board_and_mask(observation, info)
        if mask is None and not self._aec and self._env.has_wrapper_attr("action_masks"):
            mask = self._env.get_wrapper_attr("action_masks")()
        mask = checked_mask(mask, self._actions, "Genetic")
        return mover(seat, np.asarray(spaces.flatten(self._board, board), np.float32), mask)

    def _game(self, seed: int, mover: Mover) -> Floats:
        env = self._env
        returns = np.zeros(self.seats)
        if self._aec:
            env.reset(seed=seed)
            for agent in env.agent_iter(MAX_STEPS):
                seat = self._agents.index(agent)
                observation, reward, terminated, truncated, info = env.last()
                returns[seat] += reward
                env.step(None if terminated or truncated else self._turn(mover, seat, observation, info))
        else:
            observation, info = env.reset(seed=seed)
            for _ in range(MAX_STEPS):
                observation, reward, terminated, truncated, info = env.step(self._turn(mover, 0, observation, info))
                returns += reward
                if terminated or truncated:
                    break
        if not np.isfinite(returns).all():
            raise GamesenvError(f"Genetic needs finite rewards, got the returns {returns.tolist()}.")
        return returns

    def random_play(self) -> RandomPlay:
        rng = np.random.default_rng(0)
        turns = list[tuple[Observation, Mask, int]]()
        firsts = set[int]()

        def mover(seat: int, observation: Observation, mask: Mask) -> int:
            turns.append((observation, mask, _at_random(mask, rng)))
            return turns[-1][2]

        while len(turns) < _PROBED_TURNS:
            if len(turns) in firsts:
                raise GamesenvError("A game of this environment ended before anybody had a turn.")
            firsts.add(len(turns))
            self._game(len(firsts), mover)
        observations, masks, actions = map(np.array, zip(*turns, strict=True))
        follows = np.array([turn not in firsts for turn in range(len(turns))])
        return RandomPlay(self.sizes()[0], observations, masks, actions, follows)

    def _fixture(self, candidates: Candidates, matchups: Matchups, game: int, actions: list[int]) -> Floats:
        rng = np.random.default_rng(matchups.seeds[game])

        def mover(seat: int, observation: Observation, mask: Mask) -> int:
            who = matchups.seating[game, seat]
            opening = len(actions) < matchups.opening_plies[game]
            if opening or who == OPPONENT or (who >= candidates.rated and rng.random() < candidates.hall_noise):
                actions.append(_at_random(mask, rng))
            else:
                actions.append(int(candidates.genome.act(candidates.genes[who], observation, mask)[0]))
            return actions[-1]

        return self._game(int(rng.integers(2**31)), mover)

    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        logs = ([] if game or actions is None else actions for game in range(len(matchups.seeds)))
        returns = [self._fixture(candidates, matchups, game, log) for game, log in enumerate(logs)]
        return np.reshape(returns, (-1, self.seats))
