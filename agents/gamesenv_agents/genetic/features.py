"""The genome `features`: every action is scored with the same weights, from the game's features of it.

The weight of each kind of feature is a linear function of the position's features, so it can follow the
state of a race or the stage of a game. The genes are those functions, one after another, each with its constant last.
"""

from typing import NamedTuple

import numpy as np

from gamesenv.core.bits import int64
from gamesenv.core.jit import routine
from gamesenv.core.rows import Ints, Mask, Observation, Row
from gamesenv.core.rules import HINT_SCRATCH_WORDS, Rules
from gamesenv_agents.genetic.policy import Genes


class Scratch(NamedTuple):
    position: Observation
    by_action: Observation
    scores: Observation
    words: Row


@routine
def new_scratch(size: int, kinds: int, actions: int) -> Scratch:
    return Scratch(
        np.empty(size, np.float32),
        np.empty((kinds, actions), np.float32),
        np.empty(actions, np.float32),
        np.empty(HINT_SCRATCH_WORDS, np.uint64),
    )


@routine
def choose(
    rules: Rules, genes: Genes, observation: Observation, legal: Ints, legal_count: int, scratch: Scratch
) -> int:
    """The best scored of `legal[:legal_count]`, and the lowest of equals."""
    if legal_count == 1:
        return int64(legal[0])
    position, by_action, scores, words = scratch
    position.fill(0)
    by_action.fill(0)
    scores.fill(0)
    rules.hints(rules.params, observation, position)
    rules.action_hints(rules.params, observation, by_action, words)
    size = len(position)
    for kind in range(len(by_action)):
        weight = genes[kind * (size + 1) + size]
        for feature in range(size):
            weight += genes[kind * (size + 1) + feature] * position[feature]
        for action in range(len(scores)):
            scores[action] += weight * by_action[kind, action]
    chosen = legal[0]
    for action in legal[1:legal_count]:
        if scores[action] > scores[chosen] or (scores[action] == scores[chosen] and action < chosen):
            chosen = action
    return int64(chosen)


@routine
def choose_all(rules: Rules, size: int, kinds: int, genes: Genes, observations: Observation, masks: Mask) -> Ints:
    """One individual's action for each flat observation; 0 where none is legal."""
    chosen = np.zeros(len(masks), np.int64)
    scratch = new_scratch(size, kinds, rules.actions)
    for index in range(len(masks)):
        legal = np.flatnonzero(masks[index])
        if len(legal):
            chosen[index] = choose(rules, genes, observations[index], legal, len(legal), scratch)
    return chosen
