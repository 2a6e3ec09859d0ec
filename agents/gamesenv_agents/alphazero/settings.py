"""AlphaZero's settings. `defaults.py` chooses the default values that depend on the game."""

import math
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from gamesenv.players.guided import MAX_SIMULATIONS
from gamesenv_agents.common.run_settings import Settings, TorchRunSettings

OUR_NETWORKS = ("mlp", "convolutions", "patterns")
ARCHITECTURE = ("network", "action_features", "margins", "quarters", "width", "blocks")
"""The settings that determine the shapes and meaning of the weights, so a loaded run cannot change them."""


def _network_name(name: str) -> str:
    if name not in OUR_NETWORKS and not re.fullmatch(r"[\w.]+:[\w.<>]+", name):
        raise PydanticCustomError("network", "input should be 'mlp', 'convolutions', 'patterns' or module:name")
    return name


class AlphaZeroSettings(Settings):
    """The settings of the network, of self-play and of the learner."""

    recipe: Literal["default", "classic"] = Field(
        "default", description="`default` for Gumbel search, or `classic` for PUCT with promotion matches"
    )
    network: Annotated[str, AfterValidator(_network_name)] = Field(
        "mlp", description="`mlp`, `convolutions`, `patterns`, or your own as `package.module:Class`"
    )
    targets: str | None = Field(
        None, description="Auxiliary targets to predict, from Python only. A run stores their names"
    )
    loss: str | None = Field(None, description="Your own loss, from Python only")
    optimizer: str | None = Field(None, description="Your own optimizer in place of AdamW, from Python only")
    selection: str | None = Field(
        None, description="Your own rule for the move that a simulation follows, from Python only"
    )
    action_features: bool = Field(False, description="Give the network the game's features of each action")
    margins: bool = Field(False, description="Predict the final margin too, and prefer a larger one")
    quarters: bool = Field(False, description="Keep a separate sum of patterns for each quarter of the board")
    width: int = Field(128, ge=1, le=4096, description="The number of units, or channels, in a layer")
    blocks: int = Field(1, ge=0, le=64, description="The number of residual blocks, each of two layers")
    precision: Literal["float32", "bfloat16"] = Field(
        "float32", description="The precision of training. `bfloat16` is faster only on hardware that supports it"
    )
    search_simulations: int = Field(
        24, ge=1, le=MAX_SIMULATIONS, description="The simulations for each move in self-play"
    )
    candidates: int = Field(16, ge=2, le=10_000, description="The number of moves that Gumbel search starts with")
    search_scale: float = Field(
        0.2, gt=0, le=100, description="The weight of the Q-values in Gumbel search, or PUCT's constant c"
    )
    discount: float = Field(
        1.0, ge=0.9, le=1, description="The discount for each ply. Below 1, a quick win is worth more"
    )
    actors: int = Field(
        2, ge=1, le=1024, description="The number of groups of self-play games. A timed run has one for each core"
    )
    games: int = Field(256, ge=1, le=65_536, description="The number of games that each actor has in progress")
    plies: int = Field(4, ge=1, le=10_000, description="The moves that an iteration plays in each game")
    opening_plies: int = Field(
        0, ge=0, le=10_000, description="The largest number of random moves that open a self-play game"
    )
    opening_share: float = Field(0.7, ge=0, le=1, description="The share of games that have such an opening")
    opening_draws: int = Field(
        1, ge=1, le=100, description="Each opening is the most balanced of this many random ones"
    )
    random_moves: float = Field(0.1, ge=0, le=1, description="The probability that a self-play move is random")
    detours: float = Field(
        0.0, ge=0, le=1, description="The probability that a move is sampled from the search at temperature 3"
    )
    greedy_seats: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The probability that `greedy` takes a seat in self-play, and that it picks each move there",
    )
    prior_temperature: float = Field(
        1.0, ge=1, le=10, description="The temperature of the policy at the root of a self-play search"
    )
    decided: float = Field(1.0, gt=0, le=1, description="Self-play may resign once a seat's value is above this")
    temperature_plies: int = Field(
        0, ge=0, description="The number of first moves that are sampled from the search's policy"
    )
    outcome_weight: float = Field(
        0.6, ge=0, le=1, description="The lambda of TD(lambda): 1 learns the outcome, and 0 the search's value"
    )
    window: int = Field(200_000, ge=1, le=10**8, description="The capacity of the replay buffer, in positions")
    reuse: float = Field(4.0, gt=0, le=1000, description="How often a position is trained on, on average")
    batch_size: int = Field(512, ge=1, le=65_536, description="The number of positions in each update")
    learning_rate: float = Field(
        2e-3, gt=0, le=1, description="The learning rate in the first half of training. It then falls to almost 0"
    )
    weight_decay: float = Field(0.02, ge=0, le=1, description="AdamW's weight decay")
    promotion_every: int = Field(
        0, ge=0, description="The iterations between matches against the best network so far, or 0 for none"
    )
    promotion_games: int = Field(64, ge=2, le=100_000, description="The number of games in such a match")


class AlphaZeroRunSettings(TorchRunSettings, AlphaZeroSettings):
    """The settings of `gamesenv train alphazero`: the agent's own, and those of the run."""

    command = "alphazero"
    agent_classes = MappingProxyType({"alphazero": "gamesenv_agents.alphazero.agent:AlphaZero"})
    unit = "iterations"
    baselines = ("random", "alphabeta:2", "mcts:200")
    searches = True
    runs_on_ray = True
    own_code = frozenset({"network", "targets", "loss", "optimizer", "selection"})

    eval_simulations: int = Field(
        64, ge=0, le=MAX_SIMULATIONS, description="The agent's simulations for each move when it is evaluated"
    )
    iterations: int | None = Field(
        None, ge=1, le=10**9, description="The number of iterations, in place of a time. A seed then repeats the run"
    )

    def continued_with(self, changes: Mapping[str, Any]) -> Self:
        """Share out the same games among any new number of actors, so that the data stays as fresh as it was."""
        changed = super().continued_with(changes)
        return changed.model_copy(update={"games": math.ceil(self.actors * self.games / changed.actors)})
