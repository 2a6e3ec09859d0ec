"""The parameters of a guided search, in a form that kernels can read."""

from typing import NamedTuple

from gamesenv.search.guided.user_selection import NO_RULE


class SearchSettings(NamedTuple):
    """The parameters of a guided search. Q is a move's discounted `values.utility` for the seat that plays it."""

    gumbel: bool
    """True for Gumbel search, and False for PUCT."""
    scale: float
    """The exploration constant c of PUCT, or in Gumbel search the factor in `sigma(Q) = scale * (50 + max visits) * Q`.

    Q keeps its range of -1 to 1 and is not normalised.
    """
    candidates: int = 16
    """The number of root moves with which Gumbel search starts its sequential halving."""
    discount: float = 1.0
    """The factor by which a value shrinks for each ply that it is backed up."""
    policy_temperature: float = 1.0
    """The number by which the evaluator's logits are divided at every node."""
    first_play_reduction: float = 0.0
    """PUCT's first-play urgency reduction.

    An untried move is assumed to have `Q = node's utility - first_play_reduction * sqrt(sum of the tried priors)`.
    """
    plain: bool = False
    """True for PUCT as first published, in which no proofs are backed up and an untried move has Q = 0."""
    sure: float = 0.75
    """The absolute value from which a proven return counts as a certain win or loss.

    It is below 1 to allow for discounting, and must be above any average of mixed results at a chance node.
    """
    completes_outcomes: bool = False
    """True if an untried chance outcome counts with the estimate of the position before it, False if it is left out."""
    rule: int = NO_RULE
    """The address of a user's compiled selection rule, which replaces PUCT's formula, or `NO_RULE`."""
    margin_weight: float = 0.0
    """The weight of the final margin in a seat's utility: `utility = return + margin_weight * margin`."""
    greedy_rivals: float = 0.0
    """The probability that another seat plays `greedy`'s move and not the policy's (see `rivals.py`).

    At 0, the other seats are not modelled, and search for their best moves as the root's mover does.
    """
    growth: float = 0.0
    """The growth of PUCT's c at a node with over 100 visits: c is multiplied by `1 + growth * log(visits / 100)`."""
    by_spread: float = 0.0
    """The share of PUCT's c that is proportional to the standard deviation of the returns below a node."""
    stride: float = 0.0
    """A selected edge is followed for `1 + int(stride * visits)` simulations, which saves repeated descents to it."""
    caution: float = 0.0
    """The width of the lower confidence bound by which PUCT chooses its final move.

    Above 0, the move played maximises `Q - caution / sqrt(visits)`. At 0, it is the most visited move.
    """
    shared: bool = False
    """True if several lanes grow the tree, which turns on locks and virtual losses."""

    def with_declared_types(self) -> "SearchSettings":
        """Return these settings with no integer in place of a float. A kernel's `EntryPoint` does not check types."""
        kinds = SearchSettings.__annotations__.values()
        return SearchSettings(*(kind(value) for kind, value in zip(kinds, self, strict=True)))

    def with_any_odds(self) -> "SearchSettings":
        """Return these settings adapted to a game whose chance probabilities and returns may be any numbers."""
        return self._replace(sure=1 - 1e-6, completes_outcomes=True)
