"""The compiled forward pass of a residual MLP with features and pattern tables. It does not need torch."""

from typing import Any, NamedTuple, cast

import numpy as np

from gamesenv.core.game import Game
from gamesenv.core.game.features import SCRATCH_WORDS, ActionKernel, FeatureKernels, PositionKernel
from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.simulator.rows import Ints, Mask, Observation, Row
from gamesenv.networks import patterns
from gamesenv.networks.layers import Matrix, Terms, Vector, aligned_zeros, apply_layer, apply_run_layer
from gamesenv.networks.patterns import PatternLayout, find_entries, sum_logits, sum_vectors, target_of


class CompiledNetwork(NamedTuple):
    """The frozen weights of a network. Any number of threads may share them.

    The inputs are, in order: the patterns' summed vectors, the observation (if `reads_observation`), the action mask,
    the position's features, and the maximum of each action feature over the actions.

    The outputs are, in order: the logits, the values, the margin (if `has_margin`), a gain that multiplies each action
    feature, and a gain for the patterns' logits.
    """

    first: Matrix
    """The input layer, in the form that `make_run_layer` returns."""
    blocks: Matrix
    """The stacked hidden layers, two for each residual block."""
    last: Matrix
    """The output layer."""
    position_feature_count: int
    action_feature_count: int
    reads_observation: bool
    has_margin: bool
    layout: PatternLayout
    pattern_vectors: Matrix
    pattern_logits: Vector


class Activations(NamedTuple):
    """The working memory of one thread."""

    observation: Observation
    inputs: Vector
    action_features: Matrix
    hidden: Matrix
    outputs: Vector
    """The results of `evaluate`: each action's logit, each seat's value with the mover's first, and any margin."""
    terms: Terms
    pattern_scratch: patterns.Scratch
    entries: Ints
    feature_scratch: Row


def new_activations(game: Game, network: CompiledNetwork) -> Activations:
    """Allocate one thread's working memory for evaluating `network` on positions of `game`."""
    width = network.first.shape[1]
    longest = max(len(network.first), width) + 1
    return Activations(
        observation=np.empty(game.observation_size, np.float32),
        inputs=np.empty(len(network.first) - 1, np.float32),
        action_features=np.empty((network.action_feature_count, game.num_actions), np.float32),
        hidden=aligned_zeros(3, width),
        outputs=np.empty(network.last.shape[1], np.float32),
        terms=Terms(np.empty(longest, np.int64), np.empty(longest, np.float32)),
        # This runs the kernel as plain Python, which Ctrl-C can interrupt safely.
        pattern_scratch=cast(Any, patterns.new_scratch).py_func(network.layout),
        entries=np.empty(network.layout.patterns, np.int64),
        feature_scratch=np.empty(SCRATCH_WORDS, np.uint64),
    )


def feature_kernels(game: Game, network: CompiledNetwork) -> FeatureKernels:
    """Return the game's feature kernels, leaving out the position's features if `network` does not read them."""
    reader = game.search_feature_reader
    return reader.kernels if network.position_feature_count else reader.action_kernels


@inline
def zero(vector: Vector) -> None:
    for index in range(len(vector)):
        vector[index] = 0


@inline
def largest(vector: Vector) -> float:
    """Return the maximum of a vector of non-negative floats.

    Such floats have the same order as their bit patterns, and the compiler vectorises a maximum of integers.
    """
    top = np.int32(0)
    for index in range(len(vector)):
        top = max(top, np.float32(vector[index]).view(np.int32))
    return np.int32(top).view(np.float32)  # type: ignore[return-value]


@inline
def _read_board(network: CompiledNetwork, work: Activations) -> int:
    """Write the patterns' summed vectors and the observation into `work.inputs`, and return their total length."""
    layout = network.layout
    count = 0
    if layout.patterns:
        find_entries(layout, work.observation, work.pattern_scratch, work.entries)
        sum_vectors(layout, network.pattern_vectors, work.entries, work.pattern_scratch, work.inputs)
        count = patterns.region_count(layout) * network.pattern_vectors.shape[1]
    if network.reads_observation:
        inputs = work.inputs[count:]
        for index in range(len(work.observation)):
            inputs[index] = work.observation[index]
        count += len(work.observation)
    return count


@inline
def _run_trunk(network: CompiledNetwork, work: Activations) -> None:
    """Compute `work.outputs` from `work.inputs` with the input layer, the residual blocks and the output layer."""
    features = work.hidden[0]
    inner = work.hidden[1]
    change = work.hidden[2]
    apply_run_layer(network.first, work.inputs, work.terms, features)
    for layer in range(0, len(network.blocks), 2):
        apply_layer(network.blocks[layer], features, work.terms, inner)
        apply_layer(network.blocks[layer + 1], inner, work.terms, change)
        for unit in range(len(features)):
            features[unit] = max(features[unit], np.float32(0)) + change[unit]
    apply_layer(network.last, features, work.terms, work.outputs)


@kernel
def evaluate(
    network: CompiledNetwork,
    work: Activations,
    params: Row,
    of_position: PositionKernel,
    of_actions: ActionKernel,
    legal: Ints,
    seats: int,
) -> None:
    """Evaluate the position in `work.observation`, and write the results into `work.outputs`.

    Args:
        network: The weights.
        work: This thread's working memory.
        params: The game's parameters, which are passed to the feature kernels.
        of_position: The kernel that computes the position's features.
        of_actions: The kernel that computes the actions' features.
        legal: The legal actions. The logits of other actions are meaningless.
        seats: The number of players. Each gets a value from -1 to 1.
    """
    kinds, actions = work.action_features.shape
    extras = work.inputs[_read_board(network, work) :]
    zero(extras)
    for action in legal:
        extras[action] = 1.0
    if network.position_feature_count:
        of_position(params, work.observation, extras[actions : actions + network.position_feature_count])
    if kinds:
        for kind in range(kinds):
            zero(work.action_features[kind])
        of_actions(params, work.observation, work.action_features, work.feature_scratch)
        for kind in range(kinds):
            extras[actions + network.position_feature_count + kind] = largest(work.action_features[kind])

    _run_trunk(network, work)

    outputs = work.outputs
    gains = outputs[actions + seats + network.has_margin :]
    for kind in range(kinds):
        gain = gains[kind]
        for action in range(actions):
            outputs[action] += gain * work.action_features[kind, action]
    if network.layout.patterns:
        for action in legal:
            target = target_of(network.layout, work.pattern_scratch, action)
            total = sum_logits(network.layout, network.pattern_logits, work.entries, target)
            outputs[action] += (1 + gains[kinds]) * total
    for seat in range(seats):
        outputs[actions + seat] = np.tanh(outputs[actions + seat])


@allocating_kernel
def _evaluate_batch(
    features: FeatureKernels,
    network: CompiledNetwork,
    work: Activations,
    observations: Observation,
    masks: Mask,
    outputs: Matrix,
) -> None:
    actions = masks.shape[1]
    seats = outputs.shape[1] - actions
    legal = np.empty(actions, np.int64)
    for index in range(len(masks)):
        count = 0
        for action in range(actions):
            legal[count] = action
            count += masks[index, action] != 0
        for entry in range(len(work.observation)):
            work.observation[entry] = observations[index, entry]
        evaluate(network, work, features.params, features.of_position, features.of_actions, legal[:count], seats)
        for entry in range(outputs.shape[1]):
            outputs[index, entry] = work.outputs[entry]


def evaluate_batch(
    game: Game, network: CompiledNetwork, observations: Observation, masks: Mask
) -> tuple[Matrix, Matrix]:
    """Evaluate a batch of positions exactly as the compiled search does.

    Args:
        game: The game that the positions belong to.
        network: The weights.
        observations: The flat observations, with the shape (positions, observation size).
        masks: The action masks, with the shape (positions, actions).

    Returns:
        The logits, with the shape (positions, actions), and the values, with the shape (positions, seats) and the
            mover's first. The logits of illegal actions are meaningless.
    """
    outputs = np.empty((len(masks), game.num_actions + game.num_players), np.float32)
    _evaluate_batch(
        feature_kernels(game, network), network, new_activations(game, network), observations, masks, outputs
    )
    return outputs[:, : game.num_actions], outputs[:, game.num_actions :]
