"""What the Gymnasium and PettingZoo environments share: a game in progress, spaces, and illegal actions."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError, checked_int, unknown_name
from gamesenv.core.game import Game, State, replay_states
from gamesenv.core.openings import MAX_PLIES, random_opening
from gamesenv.envs import rendering
from gamesenv.games.catalog import as_game

Observation = dict[str, NDArray[Any]]
RESET_ATTEMPTS = 200
"""A game that ends before the agent's first turn is started again, up to so many times."""
ILLEGAL_ADVICE = "An illegal action loses the game: use the action mask."
METADATA: dict[str, Any] = {"render_modes": list(rendering.MODES), "render_fps": rendering.FPS}


def observation_space(game: Game, *batch: int) -> spaces.Dict:
    return spaces.Dict(
        {
            "observation": spaces.Box(*game.observation_bounds, (*batch, *game.observation_shape), np.float32),
            "action_mask": spaces.Box(0, 1, (*batch, game.num_actions), np.int8),
        }
    )


def metadata(game: Game, shared: Mapping[str, Any] = METADATA) -> dict[str, Any]:
    """An instance's own copy: Gymnasium 1.2 writes into it."""
    return {**shared, "render_modes": list(rendering.MODES), "name": game.id}


def chosen_starts(game: Game, options: Mapping[str, Any] | None, secrets: Sequence[int]) -> list[State]:
    """The position that `reset`'s options ask for, if any, once for each of the secrets."""
    moves: Any = options.get("moves") if options else None
    position = options.get("position") if options else None
    if moves is None and position is None:
        return []
    if moves is not None and position is not None:
        raise GamesenvError("Give reset either 'moves' or 'position', not both.")
    starts = [
        replay_states(game, moves, secret)[-1] if position is None else game.set_up(position, secret)
        for secret in secrets
    ]
    live_starts = [state for state in starts if not state.done]
    if not live_starts:
        raise GamesenvError("reset needs a position with a move to play, but that game is over.")
    return [live_starts[0] if state.done else state for state in starts]


def chosen_start(game: Game, options: Mapping[str, Any] | None, rng: np.random.Generator) -> State | None:
    """One of `chosen_starts`, by chance."""
    secrets = game.possible_secrets()
    if not (starts := chosen_starts(game, options, secrets)):
        return None
    secret = game.draw_secret(rng)
    return starts[secrets.index(secret)] if game.compiled else chosen_starts(game, options, [secret])[0]


def usual_start(game: Game, opening_plies: int, rng: np.random.Generator) -> State:
    state = game.new(rng)
    if not opening_plies:
        return state
    return random_opening(state, int(rng.random() * (opening_plies + 1)), rng)


def is_strict(illegal: str) -> bool:
    if illegal not in ("lose", "raise"):
        raise unknown_name("value for illegal", illegal, ("lose", "raise"))
    return illegal == "raise"


def fixed_seat(game: Game, seat: int | str) -> int | None:
    """The agent's seat, or None if it is drawn for each game."""
    return None if seat == "random" else checked_int("seat, unless 'random',", seat, 0, game.num_players - 1)


class BaseGameEnv:
    """What the Gymnasium and the PettingZoo environment have in common."""

    metadata: dict[str, Any] = METADATA

    def __init__(
        self, game: Game | str, render_mode: str | None, illegal: str, opening_plies: int, options: Mapping[str, Any]
    ) -> None:
        self.game = as_game(game, **options)
        is_strict(illegal)  # It refuses an unknown value.
        self.illegal = illegal
        self.opening_plies = checked_int("opening_plies", opening_plies, 0, MAX_PLIES)
        self.render_mode = render_mode
        self.metadata = metadata(self.game, self.metadata)
        self._renderer = rendering.Renderer(render_mode)
        self._state: State | None = None
        self._warned = False

    @property
    def game_state(self) -> State:
        """The current position, secret included. Give a player `game_state.public()`."""
        if self._state is None:
            raise ResetNeeded("Call reset() before using the environment.")
        return self._state

    def action_masks(self) -> NDArray[np.bool_]:
        """The mover's legal actions, as sb3-contrib asks for them."""
        return self.game_state.action_mask().view(np.bool_)

    def render(self) -> Any:
        return self._renderer.render(self.game_state, self.metadata["render_fps"])

    def close(self) -> None:
        self._renderer.close()

    def _move_to(self, state: State) -> None:
        self._state = state
        if self.render_mode == "human":
            self.render()

    def _play(self, state: State, action: Any) -> bool:
        """Play the mover's action, and say whether it was illegal, which loses the game."""
        if isinstance(action, str):
            raise GamesenvError(f"step takes an action number; {action!r} is {state.action(action)} here.")
        try:
            self._state = state.play(action)
            illegal = False
        except GamesenvError as error:
            # An action outside the space raises in either mode, and so does an error in the game's own rules.
            if state.is_legal(state.action(action)) or self.illegal == "raise":
                raise
            if not self._warned:
                self._warned = True
                warnings.warn(f"{error} {ILLEGAL_ADVICE}", stacklevel=3)
            self._state = state.forfeit()
            illegal = True
        if self.render_mode == "human":
            self.render()
        return illegal
