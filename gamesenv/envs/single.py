"""The Gymnasium environment: the agent takes one seat, and an opponent plays the others."""

from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import State
from gamesenv.envs.base import (
    METADATA,
    RESET_ATTEMPTS,
    BaseGameEnv,
    Observation,
    chosen_start,
    fixed_seat,
    observation_space,
    usual_start,
)
from gamesenv.envs.random_replies import DECLINED, LIVE, RandomReplies
from gamesenv.players.base import Player, ask
from gamesenv.players.baselines import RandomPlayer
from gamesenv.players.specs import player

_WHOLE_NUMBERS = (int, np.int64, np.int32)
_FLOAT = np.dtype(np.float32)


class GameEnv(BaseGameEnv, gym.Env[Observation, Any]):
    """A step plays the agent's action and then every reply, up to the agent's next turn."""

    metadata = METADATA
    _replies: RandomReplies | None = None
    _is_in_replies = False
    """Whether `_replies` holds the game. `_state` is then None, or the same position."""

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
        self._fixed_seat = fixed_seat(self.game, seat)
        self.seat = self._fixed_seat or 0
        self.opponent = opponent
        self.observation_space = cast("gym.Space[Observation]", observation_space(self.game))
        self.action_space = gym.spaces.Discrete(self.game.num_actions)
        self._seated: dict[int, Player] = {}
        """The opponent in each other seat of the current game."""

    @property
    def opponent(self) -> Player:
        """May be set to anything that `gamesenv.player` takes; it plays from the next reset on."""
        return self._opponent

    @opponent.setter
    def opponent(self, spec: Any) -> None:
        self._opponent = player(spec, self.game)

    @property
    def game_state(self) -> State:
        if self._state is None and self._replies and self._is_in_replies:
            self._state = self._replies.state()
        return super().game_state

    def action_masks(self) -> NDArray[np.bool_]:
        if self._replies and self._is_in_replies:
            return self._replies.mask.astype(bool)
        return super().action_masks()

    @property
    def state(self) -> State:
        """`game_state`, under the name that Gymnasium's own environments use."""
        return self.game_state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        gym.Env.reset(self, seed=seed)
        self._leave_replies(keep_state=options is not None)
        rng = self.np_random
        seats = range(self.game.num_players)
        chosen = chosen_start(self.game, options, rng)
        for _ in range(RESET_ATTEMPTS):
            if self._fixed_seat is None:
                self.seat = chosen.mover if chosen else int(rng.random() * len(seats))
            self._seated = {seat: self._opponent.for_episode(rng) for seat in seats if seat != self.seat}
            self._move_to(chosen or usual_start(self.game, self.opening_plies, rng))
            if not self._play_opponents().done:
                return self._observe(illegal=False)
        self._state = None
        raise GamesenvError(f"From this start, {self.game} ends before seat {self.seat} has a turn.")

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        replies = self._replies
        game = self.game
        is_plain = self._is_in_replies and type(action) in _WHOLE_NUMBERS and 0 <= action < game.num_actions
        if is_plain and replies is not None and replies.rng is self._np_random:
            board = np.empty(game.observation_shape, _FLOAT)
            outcome = replies.step(action, board)
            if outcome != DECLINED:
                self._state = None
                done = outcome != LIVE
                info = {"action_mask": replies.mask.copy(), "seat": self.seat, "illegal_action": False}
                observation: dict[str, Any] = {"observation": board, "action_mask": replies.mask.copy()}
                return observation, outcome if done else 0.0, done, False, info
        return self._step_in_python(action)

    def _leave_replies(self, keep_state: bool = True) -> None:
        if self._is_in_replies and keep_state:
            self._state = self.game_state
        self._is_in_replies = False

    def _enter_replies(self, state: State) -> None:
        """Hand a live game over to compiled code, if all its opponents are `random` and nobody watches each move."""
        all_random = all(type(opponent) is RandomPlayer for opponent in self._seated.values())
        if all_random and self.game.compiled and self.render_mode != "human" and not state.done:
            self._replies = self._replies or RandomReplies(self.game)
            self._replies.begin(state, self.np_random)
            self._is_in_replies = True

    def __getstate__(self) -> dict[str, Any]:
        state = self.game_state if self._is_in_replies else self._state
        return {**vars(self), "_state": state, "_replies": None, "_is_in_replies": False}

    def _step_in_python(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._leave_replies()
        state = self.game_state
        if state.done or state.mover != self.seat:
            raise ResetNeeded("The episode is over: call reset() before step().")
        illegal = self._play(state, action)
        state = self._play_opponents()
        observation, info = self._observe(illegal)
        return observation, state.returns[self.seat], state.done, False, info

    def close(self) -> None:
        super().close()
        self._opponent.close()

    def _play_opponents(self) -> State:
        state = self.game_state
        while not state.done and state.mover != self.seat:
            opponent = self._seated[state.mover]
            (action,) = ask(opponent, [state], self.np_random)
            try:
                state = state.play(action)
            except GamesenvError as error:
                raise GamesenvError(f"The opponent {opponent} broke the rules. {error}") from None
            self._move_to(state)
        return state

    def _observe(self, illegal: bool) -> tuple[Observation, dict[str, Any]]:
        state = self.game_state
        self._enter_replies(state)
        mask = state.action_mask()
        info = {"action_mask": mask.copy(), "seat": self.seat, "illegal_action": illegal}
        return {"observation": state.observation(self.seat), "action_mask": mask}, info
