"""Fitness in an external masked environment, one game at a time through its standard API."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gamesenv import GamesenvError
from gamesenv.arena.matches import run_games
from gamesenv.core.rows import Floats, Mask, Observation
from gamesenv_agents.external import board_and_mask, board_space, checked_mask, counts_from_zero
from gamesenv_agents.genetic.fitness import OPPONENT, Candidates, FitnessEvaluator, Matchups
from gamesenv_agents.genetic.genomes import RandomPlay

MAX_STEPS = 10_000
"""A longer game is cut off with its rewards so far."""
_SAMPLED_TURNS = 500


class _Turn(NamedTuple):
    """Where the environment is. A finished game has an empty observation and mask."""

    mover: int
    done: bool
    observation: Observation
    mask: Mask
    returns: Floats
    steps: int


_Policy = Callable[[_Turn], int]


def _finished(returns: Floats) -> _Turn:
    if not np.isfinite(returns).all():
        raise GamesenvError(f"Genetic needs finite rewards, got the returns {returns.tolist()}.")
    return _Turn(0, True, np.empty(0, np.float32), np.empty(0, np.int8), returns, 0)


def _random_legal(mask: Mask, rng: np.random.Generator) -> int:
    legal = np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))])


class ExternalFitnessEvaluator(FitnessEvaluator):
    """An AEC environment has a seat for each agent, and its opponent plays at random. A Gymnasium one has one seat."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._is_aec = hasattr(env, "agent_iter")
        self._agents = list(env.possible_agents) if self._is_aec else [None]
        self.seats = len(self._agents)
        if self._is_aec:
            seat_spaces = [(env.observation_space(agent), env.action_space(agent)) for agent in self._agents]
        else:
            seat_spaces = [(env.observation_space, env.action_space)]
        observation_space, action_space = seat_spaces[0]
        self._board = board_space(observation_space)
        readable = isinstance(self._board, spaces.Box | spaces.MultiBinary | spaces.Discrete)
        all_alike = all(each == seat_spaces[0] for each in seat_spaces)
        if not (readable and counts_from_zero(action_space) and all_alike):
            raise GamesenvError(
                "Genetic needs array or Discrete observations and Discrete actions, the same for all; "
                f"got {seat_spaces}."
            )
        self._actions = int(action_space.n)

    def sizes(self) -> tuple[tuple[int, ...], int]:
        return self._board.shape or (spaces.flatdim(self._board),), self._actions

    def _live(self, seat: int, observation: Any, info: dict[str, Any], returns: Floats, steps: int) -> _Turn:
        if steps >= MAX_STEPS:
            return _finished(returns)
        board, mask = board_and_mask(observation, info)
        if mask is None and not self._is_aec and self._env.has_wrapper_attr("action_masks"):
            mask = self._env.get_wrapper_attr("action_masks")()
        mask = checked_mask(mask, self._actions, "Genetic")
        return _Turn(seat, False, np.asarray(spaces.flatten(self._board, board), np.float32), mask, returns, steps)

    def _next_aec_turn(self, returns: Floats, steps: int) -> _Turn:
        """Collect rewards and retire finished agents, up to the next agent that has to act."""
        env = self._env
        for agent in env.agent_iter(MAX_STEPS):
            seat = self._agents.index(agent)
            observation, reward, terminated, truncated, info = env.last()
            returns[seat] += reward
            if not (terminated or truncated):
                return self._live(seat, observation, info, returns, steps)
            env.step(None)
        return _finished(returns)

    def _reset(self, seed: int) -> _Turn:
        returns = np.zeros(self.seats)
        if self._is_aec:
            self._env.reset(seed=seed)
            return self._next_aec_turn(returns, 0)
        observation, info = self._env.reset(seed=seed)
        return self._live(0, observation, info, returns, 0)

    def _step(self, turn: _Turn, action: int) -> _Turn:
        if self._is_aec:
            self._env.step(action)
            return self._next_aec_turn(turn.returns, turn.steps + 1)
        observation, reward, terminated, truncated, info = self._env.step(action)
        returns = turn.returns + reward
        if terminated or truncated:
            return _finished(returns)
        return self._live(0, observation, info, returns, turn.steps + 1)

    def _play_game(self, seed: int, policy: _Policy) -> Floats:
        def move(policy: _Policy, turns: list[_Turn]) -> list[_Turn]:
            return [self._step(turn, policy(turn)) for turn in turns]

        (end,) = run_games([self._reset(seed)], [[policy] * self.seats], move)
        return end.returns

    def random_play(self) -> RandomPlay:
        rng = np.random.default_rng(0)
        turns: list[_Turn] = []
        actions: list[int] = []

        def policy(turn: _Turn) -> int:
            turns.append(turn)
            actions.append(_random_legal(turn.mask, rng))
            return actions[-1]

        games = 0
        while len(turns) < _SAMPLED_TURNS:
            turns_before = len(turns)
            games += 1
            self._play_game(games, policy)
            if len(turns) == turns_before:
                raise GamesenvError("A game of this environment ended before anybody had a turn.")
        return RandomPlay(
            shape=self.sizes()[0],
            observations=np.array([turn.observation for turn in turns]),
            masks=np.array([turn.mask for turn in turns]),
            actions=np.array(actions),
            follows=np.array([turn.steps > 0 for turn in turns]),
        )

    def _play_matchup(self, candidates: Candidates, matchups: Matchups, game: int, actions: list[int]) -> Floats:
        rng = np.random.default_rng(matchups.seeds[game])

        def policy(turn: _Turn) -> int:
            player = matchups.seating[game, turn.mover]
            in_opening = turn.steps < matchups.opening_plies[game]
            is_past_champion = player >= candidates.rated
            if in_opening or player == OPPONENT or (is_past_champion and rng.random() < candidates.hall_noise):
                action = _random_legal(turn.mask, rng)
            else:
                action = int(candidates.genome.act(candidates.genes[player], turn.observation, turn.mask)[0])
            actions.append(action)
            return action

        return self._play_game(int(rng.integers(2**31)), policy)

    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        returns = np.zeros((len(matchups.seeds), self.seats))
        for game in range(len(returns)):
            log = actions if game == 0 and actions is not None else []
            returns[game] = self._play_matchup(candidates, matchups, game, log)
        return returns
