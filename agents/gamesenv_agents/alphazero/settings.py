"""AlphaZero's settings, and their defaults by recipe and by the size of the game."""

import math
from typing import Any, Literal

from pydantic import Field

from gamesenv import Game
from gamesenv.core.openings import typical_length
from gamesenv.search.guided.simulator import GameSimulator, Simulator
from gamesenv_agents.settings import Settings

MAX_SIMULATIONS = 100_000


class AlphaZeroSettings(Settings):
    recipe: Literal["default", "classic"] = Field(
        "default", description="Gumbel search, or PUCT with promotion matches"
    )
    network: Literal["mlp", "convolutions", "patterns"] = Field("mlp", description="What reads the board")
    action_hints: bool = Field(False, description="Show the network what each action would bring about")
    width: int = Field(128, ge=1, le=4096, description="Units, or channels, in a layer")
    blocks: int = Field(1, ge=0, le=64, description="Residual blocks of two layers")
    search_simulations: int = Field(24, ge=1, le=MAX_SIMULATIONS, description="Simulations a move in self-play")
    candidates: int = Field(16, ge=2, le=10_000, description="Root moves that Gumbel search starts with")
    search_scale: float = Field(0.2, gt=0, le=100, description="The weight of Q in Gumbel search; c in PUCT")
    discount: float = Field(1.0, ge=0.9, le=1, description="For each ply; below 1, a quick win is worth more")
    actors: int = Field(2, ge=1, le=1024, description="Groups of games, each played by one thread")
    games: int = Field(256, ge=1, le=65_536, description="Games that an actor plays side by side")
    plies: int = Field(4, ge=1, le=10_000, description="Moves in each of them for one iteration")
    opening_plies: int = Field(0, ge=0, le=10_000, description="Up to this many random first moves")
    opening_share: float = Field(0.7, ge=0, le=1, description="The share of games that have such an opening")
    random_moves: float = Field(0.1, ge=0, le=1, description="The chance that a move is random, not the search's")
    detours: float = Field(0.0, ge=0, le=1, description="The chance that it is drawn from a much flattened policy")
    prior_temperature: float = Field(1.0, ge=1, le=10, description="Flattens the network's policy at self-play's roots")
    decided: float = Field(1.0, gt=0, le=1, description="A game may be stopped once a seat's value is above this")
    temperature_plies: int = Field(0, ge=0, description="First moves drawn in proportion to the search's policy")
    outcome_weight: float = Field(0.6, ge=0, le=1, description="TD(lambda): 1 learns the outcome, 0 the search's value")
    window: int = Field(200_000, ge=1, le=10**8, description="The most positions kept for replay")
    reuse: float = Field(4.0, gt=0, le=1000, description="How often a position is trained on, on average")
    batch_size: int = Field(512, ge=1, le=65_536, description="Positions in an update")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="AdamW's highest rate; it falls along a cosine")
    weight_decay: float = Field(0.02, ge=0, le=1, description="AdamW's weight decay")
    promotion_every: int = Field(0, ge=0, description="Iterations between matches against the best so far; 0 for none")
    promotion_games: int = Field(64, ge=2, le=100_000, description="Games in such a match")


_MEDIUM: dict[str, Any] = {
    **{"width": 192, "blocks": 2, "search_simulations": 16, "window": 600_000, "learning_rate": 3e-3},
    **{"prior_temperature": 1.4, "detours": 0.1, "action_hints": True},
}
_PATTERNS = {
    **{"network": "patterns", "width": 64, "blocks": 1, "games": 512, "plies": 2},
    **{"batch_size": 1024, "learning_rate": 4e-3, "window": 1_500_000},
}
_RACE = {"detours": 0.2, "random_moves": 0.02, "decided": 0.75, "opening_share": 0.3, "opening_plies": 4}
"""In a large game that can circle, a random move mostly throws the game away, and long endings teach nothing."""
_WIDE_RACE = {"search_scale": 1.2, "prior_temperature": 1.15, "detours": 0.05, "decided": 0.9, "games": 128}
"""Search tries 8 of some 100 moves. Unless what it finds counts for much, the policy stays flat."""
_FOREIGN = {"actors": 1, "games": 32, "opening_plies": 4, "batch_size": 128, "reuse": 16.0, "window": 20_000}
"""Each step runs in Python, so positions are few and worth more use."""
_CLASSIC: dict[str, Any] = {
    **{"search_simulations": 50, "search_scale": 1.5, "discount": 1.0, "outcome_weight": 1.0, "promotion_every": 8},
    **{"opening_plies": 0, "random_moves": 0.0, "detours": 0.0, "prior_temperature": 1.0, "decided": 1.0},
    **{"plies": 8, "batch_size": 128, "learning_rate": 2e-3, "action_hints": False},
}


def _for_game(game: Game, cells: int) -> dict[str, Any]:
    length = typical_length(game)
    by_size = {} if cells <= 25 else _MEDIUM
    if game.max_plies is None:
        # A small game is learnt whole. In a larger one, time goes to the positions that good play reaches.
        shorter = {"opening_plies": round(0.37 * length), "random_moves": 0.02, "outcome_weight": 0.8}
        by_size = by_size | _PATTERNS if by_size and game.cell_groups else by_size
        return by_size | shorter | {"search_scale": 0.4} if by_size else {"opening_plies": round(0.8 * length)}
    # Where play can go round in circles, random games are long and say little about real ones.
    chosen: dict[str, Any] = {"opening_plies": min(round(length / 4), 8), "discount": 0.99, "outcome_weight": 0.8}
    if cells > 9:
        chosen |= _MEDIUM | {"width": 128 if cells <= 49 else 192, "batch_size": 256} | _RACE
    return chosen | _WIDE_RACE if cells > 25 else chosen


def defaults(simulator: Simulator, recipe: object) -> dict[str, Any]:
    """What differs from the fields' own defaults. A game's size decides, so a new game gets sound ones too."""
    cells = math.prod(simulator.observation_shape[1:])
    chosen = _for_game(simulator.game, cells) if isinstance(simulator, GameSimulator) else dict(_FOREIGN)
    if recipe == "classic":
        chosen |= _CLASSIC | {"games": min(chosen.get("games", 64), 64), "temperature_plies": max(cells // 3, 4)}
        if len(simulator.observation_shape) == 3:
            chosen |= {"network": "convolutions", "width": 32, "blocks": 2 if cells <= 25 else 3}
    return chosen
