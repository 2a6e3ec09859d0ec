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

    steps: int | None = Field(None, ge=1, le=10**12, description="Steps instead of time; a seed then repeats the run")
    recipe: Literal["default", "duel"] = Field("default", description="`duel` trains one DQN for each seat")
    opponent: str = Field(
        "random", description="A player spec, `self` for self-play, or `snapshots` for a pool of those"
    )
    opening_plies: int | None = Field(
        None,
        ge=0,
        le=10_000,
        description="Up to this many random first moves: 0; 2 against snapshots; more in self-play and in a duel",
    )
    pool_size: int = Field(3, ge=1, le=1000, description='Snapshots kept for `opponent = "snapshots"`')
    snapshot_every: int = Field(4000, ge=1, description="Steps between snapshots")
    pool_noise: float = Field(0.3, ge=0, le=1, description="The chance that a snapshot moves at random")
    envs: int = Field(64, ge=1, le=4096, description="Games played side by side")
    action_features: bool = Field(False, description="Value each action with shared weights, from its features")
    patterns: bool = Field(False, description="Also read the board through pattern tables")
    layers: list[_Width] = Field([256, 128], max_length=16, description="Widths of the hidden layers")
    channels: list[_Width] = Field([], max_length=16, description="Channels of 3x3 convolutions in front of them")
    double: bool = Field(False, description="Double DQN targets")
    dueling: bool = Field(True, description="A value and advantages instead of plain Q")
    augment: bool = Field(
        True, description="Replay transitions under the start's symmetries; off against a run or an engine"
    )
    learning_rate: float = Field(2e-3, gt=0, le=1, description="Adam's first rate; it falls to a hundredth")
    batch_size: int = Field(256, ge=1, le=65_536, description="Transitions in an update")
    buffer_size: int = Field(BUFFER_SIZE, ge=1, le=10**8, description="Transitions kept for replay")
    learning_starts: int = Field(1000, ge=0, description="Steps of random play before the first update")
    gamma: float = Field(0.99, ge=0, le=1, description="The discount factor")
    target_update_interval: int = Field(2000, ge=1, description="Steps between copies to the target network")
    exploration_fraction: float = Field(0.3, gt=0, le=1, description="Share of training over which exploration falls")
    exploration_final_eps: float = Field(0.2, ge=0, le=1, description="The chance of a random move after that")
    threads: int = Field(1, ge=1, le=1024, description="Torch threads; more pay only for large networks")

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
