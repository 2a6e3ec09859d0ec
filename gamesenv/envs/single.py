"""The Gymnasium environment: the agent takes one seat, and an opponent plays the others."""

from collections.abc import Generator, Iterable
from typing import Any, TypeVar, cast

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from gamesenv.envs.table import METADATA, Observation, Table, observation_space
from gamesenv.errors import GamesenvError, whole_number
from gamesenv.games.state import State
from gamesenv.players.base import Player, ask
from gamesenv.players.specs import player

T = TypeVar("T")
Turns = Generator[Player, int, T]
"""Work that pauses at each opponent's turn: it yields that player, and is sent its action."""
Step = tuple[Observation, float, bool, bool, dict[str, Any]]

_RESET_ATTEMPTS = 200


class GameEnv(Table, gym.Env[Observation, Any]):
    """A step plays the agent's action and then every reply, up to the agent's next turn."""

    metadata = METADATA

    def __init__(
        self,
        game: str,
        *,
        opponent: Any = "random",
        seat: int | str = "random",
        illegal: str = "lose",
        opening_plies: int = 0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(game, render_mode, illegal, opening_plies, options)
        last = self.game.num_players - 1
        self._fixed_seat = None if seat == "random" else whole_number("seat, unless 'random',", seat, 0, last)
        self.seat = self._fixed_seat or 0
        self.opponent = opponent
        self.observation_space = cast("gym.Space[Observation]", observation_space(self.game))
        self.action_space = gym.spaces.Discrete(self.game.num_actions)
        self._seated: dict[int, Player] = {}

    @property
    def opponent(self) -> Player:
        """May be set to anything that `gamesenv.player` takes; it plays from the next reset on."""
        return self._opponent

    @opponent.setter
    def opponent(self, spec: Any) -> None:
        self._opponent = player(spec, self.game)

    @property
    def state(self) -> State:
        """`game_state`, under the name that Gymnasium's own environments use."""
        return self.game_state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        return self._finish(self.resetting(seed, options))

    def step(self, action: Any) -> Step:
        return self._finish(self.stepping(action))

    def close(self) -> None:
        super().close()
        self._opponent.close()

    def resetting(self, seed: int | None, options: dict[str, Any] | None) -> Turns[tuple[Observation, dict[str, Any]]]:
        gym.Env.reset(self, seed=seed)
        rng, seats = self.np_random, range(self.game.num_players)
        chosen = self._chosen_start(options, rng)
        for _ in range(_RESET_ATTEMPTS):
            if self._fixed_seat is None:
                self.seat = chosen.mover if chosen else int(rng.random() * len(seats))
            self._seated = {seat: self._opponent.for_episode(rng) for seat in seats if seat != self.seat}
            self._move_to(chosen or self._usual_start(rng))
            yield from self._replies()
            if not self.game_state.done:
                return self._observe(illegal=False)
        self._state = None
        raise GamesenvError(f"From this start, {self.game} ends before seat {self.seat} has a turn.")

    def stepping(self, action: Any) -> Turns[Step]:
        if self.game_state.done or self.game_state.mover != self.seat:
            raise ResetNeeded("The episode is over: call reset() before step().")
        illegal = self._play(action)
        yield from self._replies()
        state = self.game_state
        observation, info = self._observe(illegal)
        return observation, state.returns[self.seat], state.done, False, info

    def _replies(self) -> Turns[None]:
        state = self.game_state
        while not state.done and state.mover != self.seat:
            opponent = self._seated[state.mover]
            action = yield opponent
            try:
                state = state.play(action)
            except GamesenvError as error:
                raise GamesenvError(f"The opponent {opponent} broke the rules. {error}") from None
            self._move_to(state)

    def _finish(self, turns: Turns[T]) -> T:
        try:
            opponent = next(turns)
            while True:
                opponent = turns.send(ask(opponent, [self.game_state], self.np_random)[0])
        except StopIteration as finished:
            result: T = finished.value
            return result

    def _observe(self, illegal: bool) -> tuple[Observation, dict[str, Any]]:
        state = self.game_state
        mask = state.action_mask()
        info = {"action_mask": mask.copy(), "seat": self.seat, "illegal_action": illegal}
        return {"observation": state.observation(self.seat), "action_mask": mask}, info


def finish_together(work: Iterable[tuple[GameEnv, Turns[T]]], rng: np.random.Generator) -> list[T]:
    """Run many environments' steps or resets side by side, asking each opponent once for all its turns."""
    jobs = list(work)
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(jobs)))
    while answers:
        waiting: dict[int, tuple[Player, list[int]]] = {}
        for index, answer in answers.items():
            try:
                opponent = jobs[index][1].send(answer)
                waiting.setdefault(id(opponent), (opponent, []))[1].append(index)
            except StopIteration as finished:
                results[index] = finished.value
        answers = {}
        for opponent, indices in waiting.values():
            actions = ask(opponent, [jobs[index][0].game_state for index in indices], rng)
            answers.update(zip(indices, actions, strict=True))
    return [results[index] for index in range(len(jobs))]
