"""Players made from anything with SB3's `predict`."""

import inspect
from typing import Any

import numpy as np
from gymnasium import Wrapper, spaces

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.players.base import Player, RowPlayer, require_live


def _observations_fit(game: Game, space: Any) -> bool:
    """Return whether `space` describes the game's Dict observation, its board alone, or its flattened board."""
    boards: list[Any] = [spaces.Box(*game.observation_bounds, game.observation_shape, np.float32)]
    mask_types: list[Any] = [np.int8]
    # A game made from another library's environment shows that environment's own values, converted to float32.
    # So a model that was trained directly on that environment fits as well.
    if layout := getattr(getattr(game, "definition", None), "layout", None):
        boards += [layout.board] if layout.board.shape == game.observation_shape else []
        mask_types += [np.bool_, np.uint8, np.int32, np.int64, np.float32, np.float64]
    if not isinstance(space, spaces.Dict):
        return isinstance(space, spaces.Box) and space in (*boards, *map(spaces.flatten_space, boards))
    masks = [spaces.MultiBinary(game.num_actions), *(spaces.Box(0, 1, (game.num_actions,), t) for t in mask_types)]
    has_our_keys = set(space.spaces) == {"observation", "action_mask"}
    return has_our_keys and space["observation"] in boards and space["action_mask"] in masks


def _check_spaces(game: Game, model: Any) -> None:
    """Refuse a model that declares other observations (keys, shape, bounds or dtype) or actions than the game's."""
    name = type(model).__name__
    actions = getattr(model, "action_space", None)
    if isinstance(actions, spaces.Space) and not (
        isinstance(actions, spaces.Discrete) and (actions.start, actions.n) == (0, game.num_actions)
    ):
        count = actions.n if isinstance(actions, spaces.Discrete) and actions.start == 0 else None
        found = f"{count} actions" if count else f"the actions {actions}"
        raise GamesenvError(
            f"The {name} has {found}, but {game} has {game.num_actions} actions, numbered from 0. "
            "Give a model that was trained on this game, or a function that translates its actions."
        )
    space = getattr(model, "observation_space", None)
    if space is not None and not _observations_fit(game, space):
        low, high = game.observation_bounds
        raise GamesenvError(
            f"The {name} takes observations of {space}, but {game} gives a float32 'observation' of shape "
            f"{game.observation_shape} with values from {low:g} to {high:g}, and an int8 'action_mask' of "
            f"{game.num_actions} actions. If the model was trained under a wrapper that changes observations, such as "
            "RescaleObservation or VecFrameStack, give a function that makes the same change and calls its predict."
        )


def normalizer_of(model: Any) -> Any:
    """Return the `VecNormalize` that normalizes a model's observations, or a stored copy of it, or None."""
    normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    if normalizer is None:
        return getattr(model, "stored_normalizer", None)
    return normalizer if normalizer.norm_obs else None


def wrappers_that_change_observations(env: Any) -> list[str]:
    """Return the names of the wrappers that change the observations of a Gymnasium environment or an SB3 `VecEnv`.

    Only wrappers that are visible from this process are found. Those that `ModelPlayer` reproduces are left out.
    """
    layers = [env]
    while inner := getattr(layers[-1], "venv", None):
        layers.append(inner)
    names = [type(layer).__name__ for layer in layers if type(layer).__name__ in ("VecFrameStack", "VecTransposeImage")]
    single = layers[-1].envs[0] if type(layers[-1]).__name__ == "DummyVecEnv" else layers[-1]
    while isinstance(single, Wrapper):
        only_reshapes = type(single).__module__.startswith("gamesenv.") or "Flatten" in type(single).__name__
        if hasattr(type(single), "observation") and not only_reshapes:
            names.append(type(single).__name__)
        single = single.env
    return names


def _was_normalized(model: Any) -> bool:
    """Return whether the last observations that SB3 keeps in a model show that it was trained under `VecNormalize`.

    SB3 saves the statistics in a separate file, so a loaded model has no other trace of them.
    """
    original = getattr(model, "_last_original_obs", None)
    if original is None:
        return False
    if model._last_obs is None:  # Only an off-policy model keeps the original when nothing is normalized.
        return not hasattr(model, "replay_buffer")
    boards = [each["observation"] if isinstance(each, dict) else each for each in (original, model._last_obs)]
    return bool(boards[1].min() < min(boards[0].min(), 0))


def refuse_missing_wrappers(model: Any) -> None:
    """Raise `GamesenvError` if the model was trained under observation wrappers that cannot be applied here."""
    name = type(model).__name__
    env = getattr(model, "env", None)
    missing = (
        wrappers_that_change_observations(env) if hasattr(env, "num_envs") else getattr(model, "trained_under", ())
    )
    if missing:
        raise GamesenvError(
            f"The {name} was trained under {', '.join(missing)}, which cannot be applied here. "
            "Give a function that changes the observation and then calls its predict."
        )
    has_normalizer = hasattr(model, "get_vec_normalize_env") and model.get_vec_normalize_env() is not None
    if not has_normalizer and _was_normalized(model):
        raise GamesenvError(
            f"The {name} was trained under VecNormalize, whose statistics it lacks. "
            "Load it with env=VecNormalize.load(path, env)."
        )


class ModelPlayer(RowPlayer):
    """A player that calls a model's `predict` deterministically, without memory.

    A model that was trained under `VecNormalize` gets normalized observations.
    """

    def __init__(self, game: Game, model: Any, seed: Seed = None) -> None:
        super().__init__(seed)
        _check_spaces(game, model)
        refuse_missing_wrappers(model)
        self.game = game.public
        self.model = model
        self.name = type(model).__name__
        self._space = getattr(model, "observation_space", None)
        parameters = inspect.signature(model.predict).parameters
        self._takes_masks = "action_masks" in parameters
        takes_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self._keywords = {"deterministic": True} if takes_any_keyword or "deterministic" in parameters else {}

    def prepare(self, observation: Any) -> Any:
        """Return the observation as the model should receive it. A subclass may override this."""
        normalizer = normalizer_of(self.model)
        return normalizer.normalize_obs(observation) if normalizer else observation

    def _predict(self, boards: Any, masks: Any, **memory: Any) -> tuple[Ints, Any]:
        """Call the model's `predict`, and return the actions and its recurrent state, which may be None."""
        observation: Any = {"observation": boards, "action_mask": masks}
        if isinstance(self._space, spaces.Box):
            observation = boards.reshape(-1, *self._space.shape)
        keywords = {**self._keywords, "action_masks": masks.astype(bool)} if self._takes_masks else self._keywords
        answer = self.model.predict(self.prepare(observation), **keywords, **memory)
        actions, *others = answer if isinstance(answer, tuple) else (answer,)
        return np.ravel(actions), others[0] if others else None

    def step(self, state: State, memory: Any) -> tuple[int, Any]:
        """Return a recurrent model's action and its next recurrent state. `memory` is None at the start of a game."""
        starts = np.array([memory is None])
        actions, memory = self._predict(state.observation(), state.action_mask(), state=memory, episode_start=starts)
        return state.action(actions[0]), memory

    def is_recurrent(self) -> bool:
        """Return whether the model is recurrent. All SB3 models accept a state, but only recurrent ones return one."""
        if not {"state", "episode_start"} <= set(inspect.signature(self.model.predict).parameters):
            return False
        start = self.game.start_state(0).public()
        memory = {"state": None, "episode_start": np.array([True])}
        return self._predict(start.observation(), start.action_mask(), **memory)[1] is not None

    def choose_rows(self, rows: Rows) -> Ints:
        boards, masks = self.game.simulator.observe(rows)
        boards = boards.reshape(-1, *self.game.observation_shape)
        # Only a model that declares its space, as SB3's do, is trusted to take a batch.
        if self._space is None:
            return np.array([self._predict(board, mask)[0][0] for board, mask in zip(boards, masks, strict=True)])
        return self._predict(boards, masks)[0]


class RecurrentPlayer(Player):
    """A player for a recurrent model. It keeps a recurrent state for each seat, until it sees that a new game began."""

    def __init__(self, model_player: ModelPlayer) -> None:
        super().__init__()
        self.game = model_player.game
        self.name = model_player.name
        self.model_player = model_player
        self.reset_memory()

    def reset_memory(self) -> None:
        self._memories: dict[int, tuple[tuple[str, ...], Any]] = {}
        """A map from each seat to the game's history at its last move, and the model's recurrent state after it."""

    def act(self, state: State) -> int:
        state = require_live(state).public()
        earlier, memory = self._memories.get(state.mover, ((), None))
        is_same_game = len(state.history) > len(earlier) and state.history[: len(earlier)] == earlier
        self.model_player.rng = self.rng
        action, memory = self.model_player.step(state, memory if is_same_game else None)
        self._memories[state.mover] = state.history, memory
        return action


def with_memory_if_needed(model_player: ModelPlayer) -> Player:
    """Return a `RecurrentPlayer` if the model is recurrent, and otherwise `model_player` itself."""
    return RecurrentPlayer(model_player) if model_player.is_recurrent() else model_player
