"""AlphaZero's settings. `defaults.py` chooses the default values that depend on the game."""

import re
from types import MappingProxyType
from typing import Annotated, Literal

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
    targets: str | None = Field(None, description="From Python: further things to predict. A run stores their names")
    loss: str | None = Field(None, description="From Python: your own loss")
    optimizer: str | None = Field(None, description="From Python: your own optimiser, in place of AdamW")
    selection: str | None = Field(None, description="From Python: your own rule for the move that a simulation follows")
    action_features: bool = Field(False, description="Show the network what each action would bring about")
    margins: bool = Field(False, description="Predict the final margin too, and play for it beside the result")
    quarters: bool = Field(False, description="Sum the patterns' vectors for each quarter of the board apart")
    width: int = Field(128, ge=1, le=4096, description="Units, or channels, in a layer")
    blocks: int = Field(1, ge=0, le=64, description="Residual blocks of two layers")
    precision: Literal["float32", "bfloat16"] = Field(
        "float32", description="Of the arithmetic in training; `bfloat16` is faster only on hardware that has it"
    )
    search_simulations: int = Field(24, ge=1, le=MAX_SIMULATIONS, description="Simulations a move in self-play")
    candidates: int = Field(16, ge=2, le=10_000, description="Root moves that Gumbel search starts with")
    search_scale: float = Field(0.2, gt=0, le=100, description="The weight of Q in Gumbel search; c in PUCT")
    discount: float = Field(1.0, ge=0.9, le=1, description="For each ply; below 1, a quick win is worth more")
    actors: int = Field(2, ge=1, le=1024, description="Groups of games, each played by one thread")
    games: int = Field(256, ge=1, le=65_536, description="Games that an actor plays side by side")
    plies: int = Field(4, ge=1, le=10_000, description="Moves in each of them for one iteration")
    opening_plies: int = Field(0, ge=0, le=10_000, description="Up to this many random first moves")
    opening_share: float = Field(0.7, ge=0, le=1, description="The share of games that have such an opening")
    opening_draws: int = Field(1, ge=1, le=100, description="An opening is the most level of this many random ones")
    random_moves: float = Field(0.1, ge=0, le=1, description="The chance that a move is random, not the search's")
    detours: float = Field(0.0, ge=0, le=1, description="The chance that a move is sampled at temperature 3")
    greedy_seats: float = Field(
        0.0, ge=0, le=1, description="The chance that `greedy` plays a seat in self-play; one seat stays the agent's"
    )
    prior_temperature: float = Field(1.0, ge=1, le=10, description="Flattens the network's policy at self-play's roots")
    decided: float = Field(1.0, gt=0, le=1, description="Self-play may resign once a seat's value is above this")
    temperature_plies: int = Field(0, ge=0, description="First moves drawn in proportion to the search's policy")
    outcome_weight: float = Field(0.6, ge=0, le=1, description="TD(lambda): 1 learns the outcome, 0 the search's value")
    window: int = Field(200_000, ge=1, le=10**8, description="The most positions kept for replay")
    reuse: float = Field(4.0, gt=0, le=1000, description="How often a position is trained on, on average")
    batch_size: int = Field(512, ge=1, le=65_536, description="Positions in an update")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="AdamW's highest rate; it falls along a cosine")
    weight_decay: float = Field(0.02, ge=0, le=1, description="AdamW's weight decay")
    promotion_every: int = Field(0, ge=0, description="Iterations between matches against the best so far; 0 for none")
    promotion_games: int = Field(64, ge=2, le=100_000, description="Games in such a match")


class AlphaZeroRunSettings(TorchRunSettings, AlphaZeroSettings):
    """The settings of `gamesenv train alphazero`: the agent's own, and those of the run."""

    command = "alphazero"
    agent_classes = MappingProxyType({"alphazero": "gamesenv_agents.alphazero.agent:AlphaZero"})
    unit = "iterations"
    baselines = ("random", "alphabeta:2", "mcts:200")
    searches = True
    runs_on_ray = True
    own_code = frozenset({"network", "targets", "loss", "optimizer", "selection"})

    eval_simulations: int = Field(64, ge=0, le=MAX_SIMULATIONS, description="Its simulations a move when evaluated")
    iterations: int | None = Field(
        None, ge=1, le=10**9, description="Iterations instead of time; a seed then repeats the run"
    )
