"""The DQN's settings. `defaults.py` chooses the default values that depend on the game."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from gamesenv import Game, GamesenvError
from gamesenv.core.game.openings import typical_length
from gamesenv.players.specs import is_baseline
from gamesenv_agents.common.run_settings import TorchRunSettings
from gamesenv_agents.dqn.defaults import BUFFER_SIZE, default_network, default_opponent, for_self_play, suits_self_play

_Width = Annotated[int, Field(ge=1, le=4096)]


class DQNRunSettings(TorchRunSettings):
    """The settings of `gamesenv train dqn`."""

    command = "dqn"
    agent_classes = MappingProxyType(
        {"dqn": "gamesenv_agents.dqn.model:MaskedDQN", "dqn-duel": "gamesenv_agents.dqn.duel:Duel"}
    )
    unit = "steps"

    steps: int | None = Field(
        None,
        ge=1,
        le=10**12,
        description="Train for this many steps instead of a time. The same seed then repeats the run",
    )
    recipe: Literal["default", "duel"] = Field(
        "default", description="`default`, or `duel` to train a separate DQN for each seat"
    )
    opponent: str = Field(
        "random", description="The training opponent: a player spec, `self`, or `snapshots` for its own earlier copies"
    )
    opening_plies: int | None = Field(
        None,
        ge=0,
        le=10_000,
        description="The largest number of random moves at the start of a training game. "
        "The default is 0 against a player, 2 against snapshots, and more in self-play or a duel",
    )
    pool_size: int = Field(3, ge=1, le=1000, description="The number of snapshots that are kept as opponents")
    snapshot_every: int = Field(4000, ge=1, description="The number of steps between snapshots")
    pool_noise: float = Field(0.3, ge=0, le=1, description="The probability that a snapshot plays a random move")
    envs: int = Field(64, ge=1, le=4096, description="The number of games that are played at once")
    action_features: bool = Field(
        False, description="Score each action from its features, with weights that all actions share"
    )
    patterns: bool = Field(False, description="Also read the board through pattern tables")
    layers: list[_Width] = Field([256, 128], max_length=16, description="The number of units in each hidden layer")
    channels: list[_Width] = Field(
        [], max_length=16, description="The number of channels in each 3x3 convolution before the hidden layers"
    )
    double: bool = Field(False, description="Use Double DQN, which reduces the overestimation of Q-values")
    dueling: bool = Field(
        True, description="Use a dueling network: Q is the position's value plus the action's advantage"
    )
    augment: bool = Field(
        True,
        description="Also learn from rotated and mirrored positions. It is off by default against a run or an engine",
    )
    learning_rate: float = Field(
        2e-3, gt=0, le=1, description="The learning rate at the start. It falls to a hundredth of this by the end"
    )
    batch_size: int = Field(256, ge=1, le=65_536, description="The number of transitions in one update of the network")
    buffer_size: int = Field(
        BUFFER_SIZE, ge=1, le=10**8, description="The number of transitions that the replay buffer holds"
    )
    learning_starts: int = Field(1000, ge=0, description="The number of random steps before the first update")
    gamma: float = Field(
        0.99, ge=0, le=1, description="The discount factor. Below 1, a quick win is worth more than a slow one"
    )
    target_update_interval: int = Field(
        2000, ge=1, description="The number of steps between updates of the target network"
    )
    exploration_fraction: float = Field(
        0.3, gt=0, le=1, description="The share of training during which the exploration rate falls"
    )
    exploration_final_eps: float = Field(
        0.2, ge=0, le=1, description="The final exploration rate, which is the probability of a random move"
    )
    threads: int = Field(
        1, ge=1, le=1024, description="The number of torch threads. More than one helps only a large network"
    )

    @classmethod
    def for_new_run(cls, values: Mapping[str, Any]) -> Self:
        if values.get("recipe") == "duel":
            opponent = values.get("opponent", "self")
            if opponent != "self":
                raise GamesenvError(f"In a duel the DQNs play each other, so leave out the opponent {opponent!r}.")
            values = {**values, "opponent": "self"}
        return super().for_new_run(values)

    @property
    def agent(self) -> str:
        return "dqn-duel" if self.recipe == "duel" else "dqn"

    def for_game(self, game: Game) -> Self:
        """Return these settings, with the game's defaults in place of those that were not given.

        Raises:
            GamesenvError: If the settings contradict each other.
        """
        given = self.model_dump(exclude_unset=True)
        if self.channels and self.action_features:
            raise GamesenvError("`channels` is for a network that reads the board, so leave out action_features.")
        is_plain = given.get("channels") or given.get("dueling")
        action_features = given.get("action_features", False if is_plain else None)
        defaults = default_network(game, action_features, given.get("patterns"))
        opponent = given.setdefault("opponent", default_opponent(game))
        if opponent == "self" and self.recipe != "duel" and not suits_self_play(game):
            opponent = given["opponent"] = "snapshots"
        if opponent in ("self", "snapshots"):
            defaults.pop("opening_plies", None)
        if opponent == "self" and self.recipe != "duel":
            defaults = {"layers": [128, 128]} | defaults | for_self_play(game)
        if opponent not in ("self", "snapshots", "perfect") and not is_baseline(opponent):
            defaults["augment"] = False  # This opponent may not play mirrored positions alike.
        if "buffer_size" in given and "envs" in defaults:
            defaults["envs"] = min(defaults["envs"], self.buffer_size)
        settings = self.checked(defaults | given)
        if settings.buffer_size < settings.envs:
            raise GamesenvError(f"buffer_size must be at least envs, {settings.envs}; got {settings.buffer_size}.")
        return settings._with_opening_plies(game)

    def _with_opening_plies(self, game: Game) -> Self:
        if self.opening_plies is not None:
            return self
        if self.recipe == "duel":
            opening_plies = min(round(0.6 * typical_length(game)), 12)
        elif self.opponent == "snapshots":
            # The pool's random moves vary the games already. Long openings would spend the network on
            # positions that its own play never reaches.
            opening_plies = 2
        else:
            opening_plies = 0
        return self.model_copy(update={"opening_plies": opening_plies})
