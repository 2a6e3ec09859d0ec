"""Facts about OpenSpiel's own games that its API does not give. They were read from the source of version 2.0.2.

A game that is not listed gets the defaults of `Traits`, which are slower but safe for any game.
"""

from enum import Enum
from typing import Any, NamedTuple


class Identity(Enum):
    """What must be equal in two states for them to count as the same position."""

    HISTORY = 0
    """The whole sequence of actions. Rules such as repetition and superko depend on it."""
    BOARD = 1
    """The state's string, the mover, the legal actions and the observation."""
    BOARD_AND_PLY = 2
    """The same as `BOARD`, and also the number of actions so far, in a game that is drawn at a fixed length."""


class Traits(NamedTuple):
    """What is known about one of OpenSpiel's games."""

    identity: Identity = Identity.HISTORY
    has_unit_observations: bool = False
    """True if every number in an observation is from 0 to 1."""
    is_reviewed: bool = False
    """True if an action is followed by at most one chance node, and returns that span -1 to 1 are only -1, 0 or 1."""
    most_outcomes: int | None = None
    """The most chance outcomes of an action, if OpenSpiel's own figure is larger because it counts a random start."""


_IDENTITIES = {
    Identity.BOARD: "amazons breakthrough clobber connect_four dots_and_boxes einstein_wurfelt_nicht gomoku havannah "
    "hex mancala mnk nim nine_mens_morris othello pentago tic_tac_toe ultimate_tic_tac_toe y yacht",
    Identity.BOARD_AND_PLY: "quoridor xiangqi",
    Identity.HISTORY: "antichess backgammon banqi checkers chess chinese_checkers crazyhouse cursor_go go hive "
    "lines_of_action maedn oware pig shogi twixt",
}
_WITH_COUNTS = ("backgammon", "banqi", "crazyhouse", "maedn", "mancala", "quoridor", "shogi", "yacht")
"""The games whose observations hold counts that may exceed 1."""
_MOST_OUTCOMES = {"antichess": 1, "chess": 1, "crazyhouse": 1, "einstein_wurfelt_nicht": 6}
_TRAITS = {
    name: Traits(identity, name not in _WITH_COUNTS, is_reviewed=True, most_outcomes=_MOST_OUTCOMES.get(name))
    for identity, names in _IDENTITIES.items()
    for name in names.split()
}


def traits_of(parameters: dict[str, Any] | None) -> Traits:
    """Return the traits of the game with these parameters, or the safe defaults for a game without a name."""
    if parameters is None:
        return Traits()
    if "game" in parameters:
        return traits_of(parameters["game"])
    return _TRAITS.get(parameters["name"], Traits())
