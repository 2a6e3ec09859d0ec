"""The compiled policy of an individual, which chooses an action from only an observation and the legal actions."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game.features import SCRATCH_WORDS, FeatureKernels
from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.jit.structs import fields_of
from gamesenv.core.simulator.rows import Ints, Mask, Observation, Row
from gamesenv.networks import patterns
from gamesenv.networks.patterns import PatternLayout, find_entries, sum_logits, target_of

Genes: TypeAlias = NDArray[np.float32]
"""The genes of one individual, with the shape (genes,), or of several, with the shape (individuals, genes)."""

VALUES, ACTIONS, PATTERNS, NETWORK, FEATURES = range(5)
"""The ways to score an action. With `PATTERNS`, any genes that follow the pattern logits weight the features."""
HIDDEN = 16
"""The number of hidden units in the genome `network`."""


class Layout(NamedTuple):
    """The description of a genome that compiled code needs. `kind` is one of the ways to score an action."""

    kind: int
    actions: int
    patterns: PatternLayout


class Scratch(NamedTuple):
    """One thread's working memory for `choose`."""

    numbers: Genes
    """The network's hidden units, or the position's features."""
    by_action: Observation
    """The actions' features, with the shape (features, actions)."""
    scores: Genes
    """The score that the features give each action."""
    words: Row
    entries: Ints
    for_patterns: patterns.Scratch


@inline
def _count(observation: Observation) -> int:
    """Return the index of the first nonzero entry of a one-hot observation, or 0 if there is none."""
    for count in range(len(observation)):
        if observation[count]:
            return count
    return 0


@inline
def _fill_hidden(actions: int, genes: Genes, observation: Observation, hidden: Genes) -> None:
    """Write the pre-activations of the network's hidden units into `hidden`.

    A network's genes are, in order: a bias for each action, `HIDDEN` output weights for each action, the `HIDDEN`
    biases of the hidden units, and `HIDDEN` weights for each input.
    """
    start = actions * (1 + HIDDEN)
    for unit in range(HIDDEN):
        hidden[unit] = genes[start + unit]
    for index in range(len(observation)):
        if observation[index]:
            for unit in range(HIDDEN):
                hidden[unit] += observation[index] * genes[start + (1 + index) * HIDDEN + unit]


@inline
def _network_score(actions: int, genes: Genes, hidden: Genes, action: int) -> float:
    score: float = genes[action]
    for unit in range(HIDDEN):
        # Softsign keeps each unit on the scale of the bias, however many inputs are on.
        score += genes[actions + action * HIDDEN + unit] * hidden[unit] / (4 + abs(hidden[unit]))
    return score


@inline
def _fill_scores(genes: Genes, scratch: Scratch, size: int) -> None:
    """Write each action's score, a weighted sum of its features, into `scratch.scores`.

    Each weight is a linear function of the position's `size` features, so it can depend on who leads a race, for
    example. `genes` holds those functions one after another, each as `size` coefficients and then a constant.
    """
    scratch.scores[:] = 0
    for kind in range(len(scratch.by_action)):
        weight = genes[kind * (size + 1) + size]
        for feature in range(size):
            weight += genes[kind * (size + 1) + feature] * scratch.numbers[feature]
        for action in range(len(scratch.scores)):
            scratch.scores[action] += weight * scratch.by_action[kind, action]


@kernel
def _best_scored(layout: Layout, genes: Genes, observation: Observation, legal: Ints, scratch: Scratch) -> int:
    count = 0
    if layout.kind == PATTERNS:
        find_entries(layout.patterns, observation, scratch.for_patterns, scratch.entries)
    elif layout.kind == NETWORK:
        _fill_hidden(layout.actions, genes, observation, scratch.numbers)
    elif layout.kind != FEATURES:
        count = _count(observation)
    best = -np.inf
    chosen = legal[0]
    for action in legal:
        if layout.kind == PATTERNS:
            target = target_of(layout.patterns, scratch.for_patterns, action)
            score = sum_logits(layout.patterns, genes, scratch.entries, target) + scratch.scores[action]
        elif layout.kind == NETWORK:
            score = _network_score(layout.actions, genes, scratch.numbers, action)
        elif layout.kind == FEATURES:
            score = scratch.scores[action]
        elif layout.kind == VALUES:  # Gene `i` is the value of stopping on the count `i + 1`.
            score = genes[min(count + action, len(genes) - 1)]
        else:  # The gene names an action, and the nearest legal action scores highest.
            score = -abs(genes[min(count, len(genes) - 1)] - action)
        if score > best or (score == best and action < chosen):
            best = score
            chosen = action
    return int64(chosen)


@kernel
def choose(
    layout: Layout, features: FeatureKernels, genes: Genes, observation: Observation, legal: Ints, scratch: Scratch
) -> int:
    """Return the legal action that `genes` score highest. A tie goes to the lowest action."""
    if len(legal) == 1:
        return int64(legal[0])
    params, of_position, position_size, of_actions, action_size = fields_of(features)
    if action_size:
        scratch.numbers.fill(0)
        scratch.by_action.fill(0)
        of_position(params, observation, scratch.numbers[:position_size])
        of_actions(params, observation, scratch.by_action, scratch.words)
        _fill_scores(genes[layout.patterns.logit_count :], scratch, position_size)
    return _best_scored(layout, genes, observation, legal, scratch)


@allocating_kernel
def new_scratch(layout: Layout, features: FeatureKernels) -> Scratch:
    return Scratch(
        np.empty(max(HIDDEN, features.position_size), np.float32),
        np.empty((features.action_size, layout.actions), np.float32),
        np.zeros(layout.actions, np.float32),
        np.empty(SCRATCH_WORDS, np.uint64),
        np.empty(layout.patterns.patterns, np.int64),
        patterns.new_scratch(layout.patterns),
    )


@allocating_kernel
def choose_all(layout: Layout, features: FeatureKernels, genes: Genes, observations: Observation, masks: Mask) -> Ints:
    """Return one individual's action for each flat observation and mask, or 0 where no action is legal."""
    chosen = np.zeros(len(masks), np.int64)
    scratch = new_scratch(layout, features)
    for index in range(len(masks)):
        legal = np.flatnonzero(masks[index])
        if len(legal):
            chosen[index] = choose(layout, features, genes, observations[index], legal, scratch)
    return chosen
