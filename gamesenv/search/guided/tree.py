"""The search tree, and how a new leaf joins it.

A position is stored once, however many lines of play lead to it, so the tree is also a cache of evaluations.
Every node has a value for each seat, and its mover maximises its own.

Several threads may grow one tree. Each has its own counters, path and scratch, and its own part of the free nodes and
edges. A node's edges are read and written under its lock.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import ZERO, Bits, int64
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv.search.guided.locks import fence, try_lock, unlock, yield_processor
from gamesenv.search.guided.user_selection import NO_RULE

NONE = -1
CLAIMED = -2
"""The child of an edge while another thread evaluates it."""
CHANCE = -1
"""The mover of a node whose edges are the outcomes of one action."""
NO_KEY = ZERO
"""The key of a node that is not looked up by its position."""
MAX_DEPTH = 512
_SMALLEST_LOGIT = np.float32(-30)
_TRIES_BEFORE_YIELDING = 200
"""A thread that is running releases a node's lock within about this many tries."""

_SPAN = [("first", "i4"), ("size", "i4"), ("opened", "i4")]
NODE = np.dtype(
    [("key", "u8"), *_SPAN, ("mover", "i1"), ("proven", "?"), ("locked", "i1"), ("virtual_losses", "u1")], align=True
)
"""A node has `size` edges from `first` on. Selection reads only the first `opened` of them: those that have been
visited, and the one with the highest prior among the rest. `virtual_losses` counts the threads whose paths lead through it."""
EDGE = np.dtype([("prior", "f4"), ("visits", "i4"), ("child", "i4"), ("action", "i4")], align=True)
STEP = np.dtype([("node", "i4"), ("edge", "i4"), ("since", "i8"), ("until", "i8")], align=True)
"""Of a path. The simulations from `since` to `until` all follow this edge, and are counted there together."""

# The indices of `Tree.counters`.
NODES, EDGES, NODE_LIMIT, EDGE_LIMIT, SIMULATIONS, DEPTH, ROOT, SEAT, _COUNTERS = range(9)

MEAN, ESTIMATE = range(2)
"""A node's two sets of values: what the search has found, and what the evaluator said."""
MARGIN, SQUARE = -2, -1
"""Each set has a return for each seat, and then these two of seat 0: its final margin, and its return squared."""


class Tree(NamedTuple):
    """One tree. A batch of trees is the same tuple, with a first axis for the tree in every array."""

    counters: Ints
    """The next free node and edge, their limits, the simulations so far, the length of `path`, the root, its mover."""
    nodes: NDArray[Any]
    edges: NDArray[Any]
    values: NDArray[np.float32]
    """Shape (nodes, 2, seats + 2), by `MEAN` and `ESTIMATE`."""
    table: NDArray[np.int32]
    """A hash table of nodes, by their keys."""
    path: NDArray[Any]
    """The steps that the current simulation has followed."""
    root_scores: Floats
    """For Gumbel search, by edge of the root: its logit plus its noise."""
    running: NDArray[np.bool_]
    """For Gumbel search, by edge of the root: whether it is still a candidate."""
    scores: Floats
    """Scratch, one for each edge that a node can have."""
    sums: Floats
    """Scratch, for one set of values."""


class SearchSettings(NamedTuple):
    gumbel: bool
    """Gumbel search, or else PUCT."""
    scale: float
    """Gumbel search's weight of Q, over its fixed range of -1 to 1; or PUCT's c."""
    candidates: int = 16
    """The root moves that Gumbel search starts with."""
    discount: float = 1.0
    policy_temperature: float = 1.0
    """Divides the evaluator's logits at every node."""
    first_play_reduction: float = 0.0
    """In PUCT, how far below its node's value an untried move is assumed to be."""
    plain: bool = False
    """PUCT as first published: nothing is proven, and an untried move has the value 0."""
    sure: float = 0.75
    """A proven value beyond this is a sure win or loss, though discounted. Chance must not mix its way this far."""
    completes_outcomes: bool = False
    """Whether an untried outcome of chance has the value of the position before it. Otherwise it does not count."""
    rule: int = NO_RULE
    """The address of a user's selection rule, which replaces PUCT's formula."""
    margin_weight: float = 0.0
    """What the final margin counts for, beside the return."""
    greedy_rivals: float = 0.0
    """Above 0, the other seats do not search. This share of their moves is `greedy`'s, and the rest the policy's."""
    growth: float = 0.0
    """In PUCT, the share by which c grows each time that a node's visits grow e-fold."""
    by_spread: float = 0.0
    """In PUCT, the share of c that is in proportion to the spread of the values below a node."""
    stride: float = 0.0
    """An edge that is chosen gets further simulations: this share of its visits. That spares the way down to it."""
    caution: float = 0.0
    """Above 0, PUCT plays the move with the best utility less this over the root of its visits. Else the most visited."""
    shared: bool = False
    """Whether other threads grow the tree too."""

    def with_any_odds(self) -> "SearchSettings":
        """For a game whose odds and returns may be any numbers."""
        return self._replace(sure=1 - 1e-6, completes_outcomes=True)


def new_trees(count: int, nodes: int, edges: int, actions: int, seats: int, outcomes: int = 1) -> Tree:
    """A batch of trees, each with room for so many nodes and edges. `clear` them before use."""
    return Tree(
        counters=np.empty((count, _COUNTERS), np.int64),
        nodes=np.empty((count, nodes), NODE),
        edges=np.empty((count, edges), EDGE),
        values=np.empty((count, nodes, 2, seats + 2), np.float32),
        table=np.empty((count, 1 << (nodes + nodes // 2).bit_length()), np.int32),
        path=np.empty((count, min(nodes, MAX_DEPTH) + 1), STEP),
        root_scores=np.empty((count, actions)),
        running=np.empty((count, actions), np.bool_),
        scores=np.empty((count, max(actions, outcomes))),
        sums=np.empty((count, seats + 2)),
    )


def clear(trees: Tree) -> None:
    trees.counters.fill(0)
    trees.counters[:, NODE_LIMIT] = trees.nodes.shape[1]
    trees.counters[:, EDGE_LIMIT] = trees.edges.shape[1]
    trees.table.fill(NONE)


@inline
def tree_at(trees: Tree, index: int) -> Tree:
    """For kernels only. A routine would release these views, for which no reference was counted."""
    return Tree(
        trees.counters[index],
        trees.nodes[index],
        trees.edges[index],
        trees.values[index],
        trees.table[index],
        trees.path[index],
        trees.root_scores[index],
        trees.running[index],
        trees.scores[index],
        trees.sums[index],
    )


@inline
def seats_of(tree: Tree) -> int:
    return len(tree.sums) - 2


@inline
def has_room(tree: Tree) -> bool:
    """Whether one more simulation fits. It may add a chance node as well as a leaf."""
    counters = tree.counters
    widest = len(tree.scores)
    return bool(counters[NODES] + 2 <= counters[NODE_LIMIT] and counters[EDGES] + 2 * widest <= counters[EDGE_LIMIT])


@inline
def hold(tree: Tree, settings: SearchSettings, index: int) -> None:
    tries = 0
    while settings.shared and not try_lock(tree.nodes[index]):
        tries += 1
        if tries > _TRIES_BEFORE_YIELDING:
            yield_processor()


@inline
def release(tree: Tree, settings: SearchSettings, index: int) -> None:
    if settings.shared:
        unlock(tree.nodes[index])


@inline
def _look_up(tree: Tree, key: Bits) -> tuple[int, int]:
    """The slot of the table that holds this key, and its node. Or else the empty slot where it belongs, and NONE."""
    last = len(tree.table) - 1
    slot = int64(key) & last
    while True:
        index = int64(tree.table[slot])
        if index == NONE or tree.nodes[index]["key"] == key:
            return slot, index
        slot = (slot + 1) & last


@inline
def find(tree: Tree, key: Bits) -> int:
    """The node with this key, or NONE."""
    return NONE if key == NO_KEY else _look_up(tree, key)[1]


@inline
def publish(tree: Tree, index: int) -> None:
    """Let a finished node be found by its key. If two threads take one slot, one of the nodes is merely not found."""
    key = tree.nodes[index]["key"]
    fence()
    if key != NO_KEY:
        tree.table[_look_up(tree, key)[0]] = index


@inline
def _add_node(tree: Tree, key: Bits, mover: int, size: int) -> int:
    """A node with `size` edges. The caller fills in its values, and its edges' actions and priors."""
    index = int64(tree.counters[NODES])
    node = tree.nodes[index]
    node["key"] = key
    node["first"] = tree.counters[EDGES]
    node["size"] = size
    node["opened"] = 0
    node["mover"] = mover
    node["proven"] = size == 0
    node["locked"] = 0
    node["virtual_losses"] = 0
    for edge in range(node["first"], node["first"] + size):
        tree.edges[edge]["visits"] = 0
        tree.edges[edge]["child"] = NONE
    tree.counters[NODES] += 1
    tree.counters[EDGES] += size
    return index


@inline
def _set_values(tree: Tree, index: int, mover: int, margin: float) -> None:
    """From the returns by seat in `tree.sums`, and the mover's margin."""
    tree.sums[MARGIN] = -margin if mover else margin
    tree.sums[SQUARE] = np.square(tree.sums[0])
    for entry in range(len(tree.sums)):
        tree.values[index, MEAN, entry] = tree.sums[entry]
        tree.values[index, ESTIMATE, entry] = tree.sums[entry]


@inline
def add_final_node(tree: Tree, key: Bits, mover: int, margin: float) -> int:
    """A node whose returns are exact. They are given in `tree.sums`, by seat. `margin` is the mover's."""
    index = _add_node(tree, key, mover, 0)
    _set_values(tree, index, mover, margin)
    return index


@inline
def open_next_edge(tree: Tree, index: int) -> None:
    """Move the unopened edge with the highest prior to the end of the opened ones."""
    node = tree.nodes[index]
    if node["opened"] == node["size"]:
        return
    target = node["first"] + node["opened"]
    best = target
    highest = tree.edges[target]["prior"]
    for edge in range(target + 1, node["first"] + node["size"]):
        if tree.edges[edge]["prior"] > highest:
            best = edge
            highest = tree.edges[edge]["prior"]
    action = tree.edges[best]["action"]
    tree.edges[best]["action"] = tree.edges[target]["action"]
    tree.edges[best]["prior"] = tree.edges[target]["prior"]
    tree.edges[target]["action"] = action
    tree.edges[target]["prior"] = highest
    node["opened"] += 1


@inline
def add_live_node(
    tree: Tree,
    settings: SearchSettings,
    key: Bits,
    mover: int,
    actions: Ints,
    logits: NDArray[np.float32],
    values: NDArray[np.float32],
) -> int:
    """`actions` are the legal ones, and `logits` is by action.

    `values` are the returns from the mover's seat on. The mover's margin may follow.
    """
    index = _add_node(tree, key, mover, len(actions))
    seats = seats_of(tree)
    for turn in range(seats):
        tree.sums[mover + turn - (seats if mover + turn >= seats else 0)] = values[turn]
    _set_values(tree, index, mover, float(values[seats]) if len(values) > seats else 0.0)

    edges = tree.edges[tree.nodes[index]["first"] :]
    top = np.float32(-1e9)
    for slot in range(len(actions)):
        top = max(top, logits[actions[slot]])
    sharpness = np.float32(1 / settings.policy_temperature)
    total = np.float32(0)
    for slot in range(len(actions)):
        logit = (logits[actions[slot]] - top) * sharpness
        edges[slot]["action"] = actions[slot]
        edges[slot]["prior"] = np.exp(logit if logit > _SMALLEST_LOGIT else _SMALLEST_LOGIT)
        total += edges[slot]["prior"]
    share = np.float32(1) / total
    for slot in range(len(actions)):
        edges[slot]["prior"] *= share
    open_next_edge(tree, index)
    return index


@inline
def last_step(tree: Tree) -> Any:
    return tree.path[tree.counters[DEPTH] - 1]


@inline
def extend_path(tree: Tree, settings: SearchSettings, index: int, edge: int, until: int) -> None:
    """Follow an edge of a node that this thread holds. One without a child is claimed."""
    node = tree.nodes[index]
    step = tree.path[tree.counters[DEPTH]]
    step["node"] = index
    step["edge"] = edge
    step["since"] = tree.counters[SIMULATIONS]
    step["until"] = until
    tree.counters[DEPTH] += 1
    if edge == node["first"] + node["opened"] - 1:
        open_next_edge(tree, index)
    if settings.shared:
        node["virtual_losses"] += 1
        if tree.edges[edge]["child"] == NONE:
            tree.edges[edge]["child"] = CLAIMED


@inline
def pending_move(tree: Tree) -> tuple[int, int, int]:
    """At the end of the path: the node of the position to play in, the action, and which of its outcomes."""
    parent = int64(last_step(tree)["node"])
    edge = int64(last_step(tree)["edge"])
    action = int64(tree.edges[edge]["action"])
    if tree.nodes[parent]["mover"] == CHANCE:
        return int64(tree.path[tree.counters[DEPTH] - 2]["node"]), action, edge - tree.nodes[parent]["first"]
    return parent, action, 0


@inline
def attach(tree: Tree, settings: SearchSettings, step: Any, child: int) -> None:
    """Make a node the child of a step's edge."""
    hold(tree, settings, int64(step["node"]))
    tree.edges[step["edge"]]["child"] = child
    release(tree, settings, int64(step["node"]))


@inline
def branch_on_chance(tree: Tree, settings: SearchSettings, outcomes: int) -> None:
    """If the pending move turns out to have several outcomes, extend the path by a chance node and its first edge."""
    move = last_step(tree)
    if outcomes == 1 or tree.nodes[move["node"]]["mover"] == CHANCE:
        return
    index = _add_node(tree, NO_KEY, CHANCE, outcomes)
    node = tree.nodes[index]
    node["opened"] = outcomes
    for entry in range(len(tree.sums)):
        tree.values[index, ESTIMATE, entry] = tree.values[move["node"], ESTIMATE, entry]
    for edge in range(node["first"], node["first"] + outcomes):
        tree.edges[edge]["action"] = tree.edges[move["edge"]]["action"]
        tree.edges[edge]["prior"] = 1 / outcomes
    extend_path(tree, settings, index, int64(node["first"]), tree.counters[SIMULATIONS])
    attach(tree, settings, move, index)
