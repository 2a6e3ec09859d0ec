"""The search tree, and how a new leaf changes it.

A position is stored once, however many lines of play lead to it, so the tree is also a cache of evaluations.
Every node has a value for each seat, and its mover maximises its own. That value is the mean of the
evaluator's estimate and of its children's values, weighted by their visits. It is *proven* once it is exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import ZERO, Bits, int64
from gamesenv.core.jit import inline
from gamesenv.core.rows import Floats, Ints
from gamesenv.search.guided.rules import NO_RULE

NONE = -1
CHANCE = -1
"""The mover of a node whose edges are the outcomes of one action."""
NO_KEY = ZERO
"""The key of a node that is not looked up by its position."""
MAX_DEPTH = 512
_SMALLEST_LOGIT = np.float32(-30)

NODE = np.dtype(
    [("key", "u8"), ("first", "i4"), ("size", "i4"), ("opened", "i4"), ("mover", "i2"), ("proven", "?")], align=True
)
"""A node has `size` edges from `first` on. Selection reads only the first `opened` of them: those that have been
visited, and the one with the highest prior among the rest."""
EDGE = np.dtype([("prior", "f4"), ("visits", "i4"), ("child", "i4"), ("action", "i4")], align=True)

# The indices of `Tree.counters`.
NODES, EDGES, SIMULATIONS, DEPTH, ROOT = range(5)


class Tree(NamedTuple):
    """One tree. A batch of trees is the same tuple, with a first axis for the tree in every array."""

    counters: Ints
    """The nodes and edges in use, the simulations so far, the length of `path`, and the root."""
    nodes: NDArray[Any]
    edges: NDArray[Any]
    values: NDArray[np.float32]
    """Shape (nodes, 2, seats): the node's value, and the evaluator's estimate."""
    table: NDArray[np.int32]
    """A hash table of nodes, by their keys."""
    path: NDArray[np.int32]
    """Shape (depth, 2): the nodes and edges that the current simulation has followed."""
    root_scores: Floats
    """For Gumbel search, by edge of the root: its logit plus its noise."""
    running: NDArray[np.bool_]
    """For Gumbel search, by edge of the root: whether it is still a candidate."""
    scores: Floats
    """Scratch, one for each edge that a node can have."""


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

    def with_any_odds(self) -> "SearchSettings":
        """For a game whose odds and returns may be any numbers."""
        return self._replace(sure=1 - 1e-6, completes_outcomes=True)


def new_trees(count: int, nodes: int, edges: int, actions: int, seats: int, outcomes: int = 1) -> Tree:
    """A batch of trees, each with room for so many nodes and edges. `clear` them before use."""
    return Tree(
        counters=np.empty((count, 5), np.int64),
        nodes=np.empty((count, nodes), NODE),
        edges=np.empty((count, edges), EDGE),
        values=np.empty((count, nodes, 2, seats), np.float32),
        table=np.empty((count, 1 << (nodes + nodes // 2).bit_length()), np.int32),
        path=np.empty((count, min(nodes, MAX_DEPTH) + 1, 2), np.int32),
        root_scores=np.empty((count, actions)),
        running=np.empty((count, actions), np.bool_),
        scores=np.empty((count, max(actions, outcomes))),
    )


def clear(trees: Tree) -> None:
    trees.counters.fill(0)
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
    )


@inline
def has_room(tree: Tree) -> bool:
    """Whether one more simulation fits. It may add a chance node as well as a leaf."""
    widest = len(tree.scores)
    return bool(tree.counters[NODES] + 2 <= len(tree.nodes) and tree.counters[EDGES] + 2 * widest <= len(tree.edges))


@inline
def table_slot(tree: Tree, key: Bits) -> int:
    """The slot of the table that holds this key, or else the empty one where it belongs."""
    last = len(tree.table) - 1
    slot = int64(key) & last
    while tree.table[slot] != NONE and tree.nodes[tree.table[slot]]["key"] != key:
        slot = (slot + 1) & last
    return slot


@inline
def find(tree: Tree, key: Bits) -> int:
    """The node with this key, or NONE."""
    return NONE if key == NO_KEY else int64(tree.table[table_slot(tree, key)])


@inline
def add_node(tree: Tree, key: Bits, mover: int, size: int) -> int:
    """A node with `size` edges. The caller fills in its values, and its edges' actions and priors."""
    index = int64(tree.counters[NODES])
    node = tree.nodes[index]
    node["key"] = key
    node["first"] = tree.counters[EDGES]
    node["size"] = size
    node["opened"] = 0
    node["mover"] = mover
    node["proven"] = size == 0
    for edge in range(node["first"], node["first"] + size):
        tree.edges[edge]["visits"] = 0
        tree.edges[edge]["child"] = NONE
    if key != NO_KEY:
        tree.table[table_slot(tree, key)] = index
    tree.counters[NODES] += 1
    tree.counters[EDGES] += size
    return index


@inline
def _open_next_edge(tree: Tree, index: int) -> None:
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
    """`actions` are the legal ones, `logits` is by action, and `values` go from the mover's seat on."""
    index = add_node(tree, key, mover, len(actions))
    seats = tree.values.shape[2]
    for turn in range(seats):
        seat = mover + turn - (seats if mover + turn >= seats else 0)
        tree.values[index, 0, seat] = values[turn]
        tree.values[index, 1, seat] = values[turn]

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
    _open_next_edge(tree, index)
    return index


@inline
def last_edge(tree: Tree) -> int:
    return int64(tree.path[tree.counters[DEPTH] - 1, 1])


@inline
def pending_move(tree: Tree) -> tuple[int, int, int]:
    """At the end of the path: the node of the position to play in, the action, and which of its outcomes."""
    depth = tree.counters[DEPTH]
    parent = int64(tree.path[depth - 1, 0])
    edge = last_edge(tree)
    action = int64(tree.edges[edge]["action"])
    if tree.nodes[parent]["mover"] == CHANCE:
        return int64(tree.path[depth - 2, 0]), action, edge - tree.nodes[parent]["first"]
    return parent, action, 0


@inline
def attach(tree: Tree, child: int) -> None:
    """Make a node the child of the path's last edge."""
    parent = tree.path[tree.counters[DEPTH] - 1, 0]
    tree.edges[last_edge(tree)]["child"] = child
    if last_edge(tree) == tree.nodes[parent]["first"] + tree.nodes[parent]["opened"] - 1:
        _open_next_edge(tree, parent)


@inline
def branch_on_chance(tree: Tree, outcomes: int) -> None:
    """If the pending move turns out to have several outcomes, extend the path by a chance node and its first edge."""
    depth = tree.counters[DEPTH]
    if outcomes == 1 or tree.nodes[tree.path[depth - 1, 0]]["mover"] == CHANCE:
        return
    index = add_node(tree, NO_KEY, CHANCE, outcomes)
    node = tree.nodes[index]
    node["opened"] = outcomes
    for seat in range(tree.values.shape[2]):
        tree.values[index, 1, seat] = tree.values[tree.path[depth - 1, 0], 1, seat]
    for edge in range(node["first"], node["first"] + outcomes):
        tree.edges[edge]["action"] = tree.edges[last_edge(tree)]["action"]
        tree.edges[edge]["prior"] = 1 / outcomes
    attach(tree, index)
    tree.path[depth, 0] = index
    tree.path[depth, 1] = node["first"]
    tree.counters[DEPTH] += 1


@inline
def q_value(tree: Tree, settings: SearchSettings, edge: int, seat: int) -> float:
    """The value of a visited edge."""
    return float(settings.discount * tree.values[tree.edges[edge]["child"], 0, seat])


@inline
def is_settled(tree: Tree, settings: SearchSettings, edge: int) -> bool:
    """Whether the edge's value is exact."""
    child = tree.edges[edge]["child"]
    return bool(child != NONE and tree.nodes[child]["proven"] and not settings.plain)


@inline
def sure_sign(tree: Tree, settings: SearchSettings, edge: int, mover: int) -> int:
    """1 if the move is proven to win, -1 if to lose, and otherwise 0."""
    if not is_settled(tree, settings, edge) or abs(q_value(tree, settings, edge, mover)) < settings.sure:
        return 0
    return 1 if q_value(tree, settings, edge, mover) > 0 else -1


@inline
def _update_chance_node(tree: Tree, settings: SearchSettings, index: int) -> None:
    node = tree.nodes[index]
    edges = range(node["first"], node["first"] + node["size"])
    node["proven"] = True
    for edge in edges:
        node["proven"] &= is_settled(tree, settings, edge)
    for seat in range(tree.values.shape[2]):
        total = 0.0
        probability = 0.0
        for edge in range(node["first"], node["first"] + node["size"]):
            if tree.edges[edge]["visits"]:
                total += tree.edges[edge]["prior"] * tree.values[tree.edges[edge]["child"], 0, seat]
                probability += tree.edges[edge]["prior"]
        if settings.completes_outcomes:
            tree.values[index, 0, seat] = total + (1 - probability) * tree.values[index, 1, seat]
        else:
            tree.values[index, 0, seat] = total / probability


@inline
def update_node(tree: Tree, settings: SearchSettings, index: int) -> None:
    """Work out the value of a mover's node, and whether it is proven, from its children."""
    node = tree.nodes[index]
    mover = node["mover"]
    value = tree.values[index, 0]
    best = NONE
    settled = 0
    weight = 1
    for seat in range(len(value)):
        value[seat] = tree.values[index, 1, seat]
    for edge in range(node["first"], node["first"] + node["opened"]):
        visits = tree.edges[edge]["visits"]
        if visits == 0:
            continue
        if is_settled(tree, settings, edge):
            settled += 1
            if best == NONE or q_value(tree, settings, edge, mover) > q_value(tree, settings, best, mover):
                best = edge
            # A move that is known to lose will not be played, so it says nothing of the position.
            if sure_sign(tree, settings, edge, mover) < 0:
                continue
        weight += visits
        for seat in range(len(value)):
            value[seat] += visits * q_value(tree, settings, edge, seat)
    node["proven"] = settled == node["size"] or (best != NONE and sure_sign(tree, settings, best, mover) > 0)
    for seat in range(len(value)):
        value[seat] = q_value(tree, settings, best, seat) if node["proven"] else value[seat] / weight


@inline
def back_up(tree: Tree, settings: SearchSettings) -> None:
    """Count a visit to each edge of the path, and bring the values along it up to date."""
    for depth in range(tree.counters[DEPTH] - 1, -1, -1):
        node = tree.path[depth, 0]
        tree.edges[tree.path[depth, 1]]["visits"] += 1
        if tree.nodes[node]["mover"] == CHANCE:
            _update_chance_node(tree, settings, node)
        else:
            update_node(tree, settings, node)
