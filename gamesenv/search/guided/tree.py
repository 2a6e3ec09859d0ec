"""The data structure of the guided search tree, and the functions that add nodes to it.

A position is stored once, however many lines of play lead to it, so the tree is also a transposition table and a cache
of evaluations. Every node has a value for each seat, and its mover maximises its own.

Several simulations may be under way in one tree, each in its own *lane*: a set of counters, a path, scratch arrays and
a part of the free nodes and edges. Each lane belongs to a thread, or to one row of an evaluator's batch. A node's edges
are read and written under the node's lock.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ZERO, Bits, int64
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv.search.guided.locks import fence, try_lock, unlock, yield_processor
from gamesenv.search.guided.settings import SearchSettings

NONE = -1
"""The index that stands for no node or no edge."""
CLAIMED = -2
"""The value of an edge's `child` while a thread is evaluating that child."""
CHANCE = -1
"""The `mover` of a chance node, whose edges are the outcomes of one action."""
NO_KEY = ZERO
"""The key of a node that is not entered in the hash table."""
MAX_DEPTH = 512
_SMALLEST_LOGIT = np.float32(-30)
_TRIES_BEFORE_YIELDING = 200
"""A thread that is running releases a node's lock within about this many tries."""

_SPAN = [("first", "i4"), ("size", "i4"), ("opened", "i4")]
NODE = np.dtype(
    [("key", "u8"), *_SPAN, ("mover", "i1"), ("proven", "?"), ("locked", "i1"), ("virtual_losses", "u1")], align=True
)
"""The record of a node. Its edges are `edges[first : first + size]`.

Selection reads only the first `opened` edges: the visited ones, and the unvisited one with the highest prior. A node is
`proven` if its returns are exact. `virtual_losses` counts the threads whose paths lead through the node.
"""
EDGE = np.dtype([("prior", "f4"), ("visits", "i4"), ("child", "i4"), ("action", "i4")], align=True)
STEP = np.dtype([("node", "i4"), ("edge", "i4"), ("since", "i8"), ("until", "i8")], align=True)
"""The record of one step of a path. Simulations `since` to `until` all follow its edge, and are backed up together."""

# The indices of `Tree.counters`.
NODES, EDGES, NODE_LIMIT, EDGE_LIMIT, SIMULATIONS, DEPTH, ROOT, SEAT, _COUNTERS = range(9)

MEAN, ESTIMATE = range(2)
"""The indices of a node's two sets of values: the result of the search, and the evaluator's estimate."""
MARGIN, SQUARE = -2, -1
"""The indices of the two entries after the seats' returns in a set: seat 0's final margin, and its squared return."""


class Tree(NamedTuple):
    """The arrays of one search tree. A batch of trees is the same tuple, with a leading tree axis in every array."""

    counters: Ints
    """Integers indexed by `NODES`, `EDGES` and so on.

    They are the next free node and edge, the limits of those, the number of simulations so far, the length of `path`,
    the root node, and the root's mover.
    """
    nodes: NDArray[Any]
    edges: NDArray[Any]
    values: NDArray[np.float32]
    """The values of the nodes, shape (nodes, 2, seats + 2). The second axis is indexed by `MEAN` and `ESTIMATE`."""
    table: NDArray[np.int32]
    """A hash table from keys to node indices, with linear probing."""
    path: NDArray[Any]
    """The steps that the current simulation has followed."""
    root_scores: Floats
    """The logit plus the Gumbel noise of each edge of the root. Only Gumbel search uses it."""
    running: NDArray[np.bool_]
    """A flag for each edge of the root that is still a candidate in Gumbel search's sequential halving."""
    scores: Floats
    """Scratch space with one entry for each edge that a node can have."""
    sums: Floats
    """Scratch space for one set of values, shape (seats + 2,)."""


def new_trees(count: int, nodes: int, edges: int, actions: int, seats: int, outcomes: int = 1) -> Tree:
    """Allocate a batch of `count` trees, each with room for `nodes` nodes and `edges` edges. `clear` it before use."""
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


@kernel
def clear(trees: Tree) -> None:
    """Empty all the trees of a batch."""
    for index in range(len(trees.counters)):
        for counter in range(_COUNTERS):
            trees.counters[index, counter] = 0
        trees.counters[index, NODE_LIMIT] = trees.nodes.shape[1]
        trees.counters[index, EDGE_LIMIT] = trees.edges.shape[1]
        for slot in range(trees.table.shape[1]):
            trees.table[index, slot] = NONE


@inline
def tree_at(trees: Tree, index: int) -> Tree:
    """Return one tree of a batch, as views of its arrays.

    The batch may also be several *lanes* of one tree (see `editing.with_lanes`). `index` then selects a lane.

    Do not call this from an allocating kernel. That would release the views, whose references were never counted.
    """
    owner = min(index, len(trees.nodes) - 1)
    return Tree(
        trees.counters[index],
        trees.nodes[owner],
        trees.edges[owner],
        trees.values[owner],
        trees.table[owner],
        trees.path[index],
        trees.root_scores[owner],
        trees.running[owner],
        trees.scores[index],
        trees.sums[index],
    )


@inline
def seats_of(tree: Tree) -> int:
    return len(tree.sums) - 2


@inline
def has_room(tree: Tree) -> bool:
    """Return whether one more simulation fits into the tree. It may add a chance node as well as a leaf."""
    counters = tree.counters
    widest = len(tree.scores)
    return bool(counters[NODES] + 2 <= counters[NODE_LIMIT] and counters[EDGES] + 2 * widest <= counters[EDGE_LIMIT])


@inline
def hold(tree: Tree, settings: SearchSettings, index: int) -> None:
    """Acquire a node's lock, if the tree is shared."""
    tries = 0
    while settings.shared and not try_lock(tree.nodes[index]):
        tries += 1
        if tries > _TRIES_BEFORE_YIELDING:
            yield_processor()


@inline
def release(tree: Tree, settings: SearchSettings, index: int) -> None:
    """Release a node's lock, if the tree is shared."""
    if settings.shared:
        unlock(tree.nodes[index])


@inline
def _look_up(tree: Tree, key: Bits) -> tuple[int, int]:
    """Return the key's slot in the hash table and its node, or else the empty slot where it belongs and `NONE`."""
    last = len(tree.table) - 1
    slot = int64(key) & last
    while True:
        index = int64(tree.table[slot])
        if index == NONE or tree.nodes[index]["key"] == key:
            return slot, index
        slot = (slot + 1) & last


@inline
def find(tree: Tree, key: Bits) -> int:
    """Return the index of the node with this key, or `NONE`."""
    return NONE if key == NO_KEY else _look_up(tree, key)[1]


@inline
def publish(tree: Tree, index: int) -> None:
    """Enter a complete node in the hash table. If two threads race for a slot, one node is merely not found later."""
    key = tree.nodes[index]["key"]
    fence()
    if key != NO_KEY:
        tree.table[_look_up(tree, key)[0]] = index


@inline
def _add_node(tree: Tree, key: Bits, mover: int, size: int) -> int:
    """Add a node with `size` edges, and return its index. The caller fills in its values, actions and priors."""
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
    """Set both sets of a new node's values, from the seats' returns in `tree.sums` and the mover's `margin`."""
    tree.sums[MARGIN] = -margin if mover else margin
    tree.sums[SQUARE] = np.square(tree.sums[0])
    for entry in range(len(tree.sums)):
        tree.values[index, MEAN, entry] = tree.sums[entry]
        tree.values[index, ESTIMATE, entry] = tree.sums[entry]


@inline
def add_final_node(tree: Tree, key: Bits, mover: int, margin: float) -> int:
    """Add a proven node without edges, and return its index.

    The caller first writes each seat's exact return into `tree.sums`. `margin` is the mover's final margin.
    """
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
    """Add a node for an evaluated, live position, and return its index.

    Args:
        tree: The tree.
        settings: The settings, whose policy temperature is applied to the logits.
        key: The position's key.
        mover: The seat to move.
        actions: The legal actions.
        logits: The evaluator's logits, indexed by action.
        values: Each seat's estimated return, in turn order from the mover on. The mover's margin may follow.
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
    """Append an edge of node `index` to the path, to be followed until simulation number `until`.

    This thread must hold the node's lock. In a shared tree, the node gets a virtual loss, and an edge without a child
    is marked as `CLAIMED`.
    """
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
    """Return the move at the end of the path, as (node of the position to play in, action, index of the outcome)."""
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
def is_at_chance_node(tree: Tree) -> bool:
    """Return whether the pending move is one outcome of a chance node."""
    return bool(tree.nodes[last_step(tree)["node"]]["mover"] == CHANCE)


@inline
def branch_on_chance(tree: Tree, settings: SearchSettings, odds: Floats) -> None:
    """If the pending move turns out to have several outcomes, extend the path by a chance node and its first edge."""
    move = last_step(tree)
    outcomes = len(odds)
    if outcomes == 1 or is_at_chance_node(tree):
        return
    index = _add_node(tree, NO_KEY, CHANCE, outcomes)
    node = tree.nodes[index]
    node["opened"] = outcomes
    for entry in range(len(tree.sums)):
        tree.values[index, ESTIMATE, entry] = tree.values[move["node"], ESTIMATE, entry]
    for edge in range(node["first"], node["first"] + outcomes):
        tree.edges[edge]["action"] = tree.edges[move["edge"]]["action"]
        tree.edges[edge]["prior"] = odds[edge - node["first"]]
    extend_path(tree, settings, index, int64(node["first"]), tree.counters[SIMULATIONS])
    attach(tree, settings, move, index)
