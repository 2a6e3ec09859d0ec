"""The settings that were tuned for particular built-in games, as a table, and the function that looks them up.

A row applies to one class of rules and not to its subclasses, whose rules may differ. A game's name plays no part.
Where no row applies, each agent and the search use their generic defaults.
"""

from typing import Any, Literal, NamedTuple

from gamesenv.core.game import Game
from gamesenv.core.game.openings import typical_length
from gamesenv.games.discs.reversi import Reversi
from gamesenv.games.discs.tricolore import Tricolore
from gamesenv.games.quoridor.game import Quoridor

Topic = Literal[
    "alphazero",  # AlphaZero's settings. They replace the generic defaults as a whole; all other topics add to them.
    "dqn",  # The DQN's default `opponent`, and whether it uses `patterns`.
    "dqn with action features",  # The DQN's settings if its network reads action features.
    "genetic",  # The genetic agent's default `genome`.
    "genetic with features",  # Its settings in a large game with the genome "features".
    "genetic with many weights",  # Its settings in a large game with a genome other than "features" or "windows".
    "gumbel",  # The `SearchSettings` of `GuidedSearch` for a short search. A long one keeps their discount.
    "puct",  # The `PuctConstants` of a long search.
    "levels",  # The `leeway` of the players `level:N`.
]


class ShareOfLength(NamedTuple):
    """A number of plies that depends on the game's options: `share` of a random game's length, up to `limit`."""

    share: float
    limit: int


class Tuned(NamedTuple):
    """One row of the table: settings for the variants of a game that have at least so many actions and players."""

    topic: Topic
    settings: dict[str, Any]
    min_actions: int = 0
    min_players: int = 2


_NARROW_PUCT = {"scale": 1.4, "policy_temperature": 1.5, "caution": 0.0}
"""Constants with which PUCT follows the policy more closely than by default, and plays the most visited move."""

# Reversi has 17 actions on 4x4, 37 on 6x6 and 65 on 8x8.
_REVERSI = (
    Tuned(
        "alphazero",
        {"network": "patterns", "action_features": True, "margins": True, "quarters": True, "search_scale": 0.8}
        | {"games": 128, "plies": 8, "opening_plies": 12, "random_moves": 0.02, "detours": 0.1}
        | {"search_simulations": 16, "opening_share": 0.9, "prior_temperature": 1.4, "outcome_weight": 0.85}
        | {"window": 1_500_000, "reuse": 2.0, "batch_size": 1024, "learning_rate": 4e-3},
        min_actions=37,
    ),
)

# Tricolore has 26 actions on 5x5 and 73 on 6x6.
_TRICOLORE = (Tuned("puct", _NARROW_PUCT, min_actions=73),)

# Quoridor has 18 actions on 3x3, 25 on 3x4, 58 on 5x5, 122 on 7x7 and 210 on 9x9.
_QUORIDOR = (
    # Pawns can go round in circles, so each learner and search has a discount that prefers a quick win.
    Tuned("alphazero", {"discount": 0.99, "outcome_weight": 0.8, "opening_plies": ShareOfLength(0.25, limit=8)}),
    # On a larger board a random move mostly throws the game away, and the long endings teach nothing.
    Tuned(
        "alphazero",
        {"action_features": True, "blocks": 2, "search_simulations": 16, "prior_temperature": 1.4}
        | {"opening_plies": 4, "opening_share": 0.3, "random_moves": 0.02, "detours": 0.2, "decided": 0.75}
        | {"window": 600_000, "batch_size": 256, "learning_rate": 3e-3},
        min_actions=19,
    ),
    # The search tries few of so many actions, so the values that it finds need a high weight.
    Tuned(
        "alphazero",
        {"search_simulations": 20, "search_scale": 1.2, "prior_temperature": 1.15, "detours": 0.05, "games": 128}
        | {"decided": 0.9, "outcome_weight": 0.9, "reuse": 3.0, "batch_size": 512}
        | {"opening_plies": 6, "opening_share": 0.6},
        min_actions=81,
    ),
    # In pure self-play, each of four seats learns to count on the others to stop the leader.
    Tuned(
        "alphazero",
        {"greedy_seats": 0.8, "opening_plies": 8, "opening_share": 0.7}
        | {"blocks": 1, "search_simulations": 16, "reuse": 2.0, "batch_size": 256},
        min_actions=19,
        min_players=4,
    ),
    # Pawns move and do not fill the board, so action features are a better guide than pattern tables.
    Tuned("dqn", {"patterns": False}),
    Tuned("genetic", {"genome": "features"}, min_actions=27),
    # With four seats, `random` teaches too little, and a beginner loses every game against `greedy`.
    Tuned("dqn", {"opponent": "random+greedy+greedy+greedy"}, min_actions=27, min_players=4),
    Tuned(
        "dqn with action features",
        {"opening_plies": 6, "gamma": 0.98, "exploration_fraction": 0.15, "exploration_final_eps": 0.04},
    ),
    Tuned("genetic with features", {"games": 96, "opening_plies": 6}),
    Tuned("genetic with many weights", {"opening_plies": 4}),
    Tuned("gumbel", {"discount": 0.99}),
    Tuned("puct", _NARROW_PUCT, min_actions=71),
    # A wasted move costs only about 0.1 in value, and several of them lose the race.
    Tuned("levels", {"leeway": 0.04}),
)

_TUNED: dict[type[Game], tuple[Tuned, ...]] = {Reversi: _REVERSI, Tricolore: _TRICOLORE, Quoridor: _QUORIDOR}


def tuned_settings(game: Game, topic: Topic) -> dict[str, Any]:
    """Return the settings that were tuned for a game.

    Args:
        game: Any game.
        topic: The agent or the search that the settings are for.

    Returns:
        A new dict that merges all the rows that apply, with later rows overriding earlier ones. It is empty if
        nothing was tuned for the game, which is the case for every game with a user's own rules.
    """
    settings: dict[str, Any] = {}
    for row in _TUNED.get(type(game), ()):
        if row.topic == topic and game.num_actions >= row.min_actions and game.num_players >= row.min_players:
            settings |= row.settings
    for name, value in settings.items():
        if isinstance(value, ShareOfLength):
            settings[name] = min(round(value.share * typical_length(game)), value.limit)
    return settings
