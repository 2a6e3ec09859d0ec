"""The values in a search tree, and how a simulation backs them up.

A node's value is the mean of the evaluator's estimate and of its children's values, weighted by their visits. A node is
*proven* once its returns are exact, and an edge to such a node is *settled*.
"""

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import int64
from gamesenv.search.guided.locks import fence
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import (
    CHANCE,
    DEPTH,
    ESTIMATE,
    MARGIN,
    MEAN,
    NONE,
    SEAT,
    SIMULATIONS,
    Tree,
    attach,
    hold,
    last_step,
    release,
)

_TIE_BREAK = 1e-4
"""The weight of the margin when proven moves are compared. It is so small that it only breaks ties in the return."""


@inline
def utility(tree: Tree, index: int, kind: int, seat: int, margin_weight: float) -> float:
    """Return what a seat maximises at a node: `return + margin_weight * margin`. `kind` is `MEAN` or `ESTIMATE`."""
    return float(tree.values[index, kind, seat] + margin_weight * (1 - 2 * seat) * tree.values[index, kind, MARGIN])


@inline
def q_value(tree: Tree, settings: SearchSettings, edge: int, seat: int) -> float:
    """Return the Q-value of a visited edge for a seat: the discounted utility of its child."""
    return settings.discount * utility(tree, int64(tree.edges[edge]["child"]), MEAN, seat, settings.margin_weight)


@inline
def exact_q_value(tree: Tree, settings: SearchSettings, edge: int, seat: int) -> float:
    """Return the Q-value by which settled edges are compared. The margin only breaks ties in it."""
    return settings.discount * utility(tree, int64(tree.edges[edge]["child"]), MEAN, seat, _TIE_BREAK)


@inline
def value_after(tree: Tree, settings: SearchSettings, edge: int, entry: int) -> float:
    """Return one discounted value of a visited edge's child. `entry` is a seat, `MARGIN` or `SQUARE`."""
    return float(settings.discount * tree.values[tree.edges[edge]["child"], MEAN, entry])


@inline
def is_settled(tree: Tree, settings: SearchSettings, edge: int) -> bool:
    """Return whether the edge leads to a proven node. It is always False with `settings.plain`."""
    child = tree.edges[edge]["child"]
    if child < 0 or not tree.nodes[child]["proven"] or settings.plain:
        return False
    fence()
    return True


@inline
def sure_sign(tree: Tree, settings: SearchSettings, edge: int, mover: int) -> int:
    """Return 1 if the edge is proven to win for `mover`, -1 if it is proven to lose, and otherwise 0."""
    if not is_settled(tree, settings, edge) or abs(value_after(tree, settings, edge, mover)) < settings.sure:
        return 0
    return 1 if value_after(tree, settings, edge, mover) > 0 else -1


@inline
def is_modelled(tree: Tree, settings: SearchSettings, mover: int) -> bool:
    """Return whether the seat is a modelled opponent, which moves by its priors and not by its values."""
    return bool(settings.greedy_rivals > 0 and mover != tree.counters[SEAT])


@inline
def _start_sums(tree: Tree, index: int, weight: float) -> None:
    for entry in range(len(tree.sums)):
        tree.sums[entry] = weight * tree.values[index, ESTIMATE, entry]


@inline
def _add_to_sums(tree: Tree, edge: int, weight: float) -> None:
    child = tree.edges[edge]["child"]
    for entry in range(len(tree.sums)):
        tree.sums[entry] += weight * tree.values[child, MEAN, entry]


@inline
def _sum_by_priors(tree: Tree, settings: SearchSettings, index: int) -> tuple[float, bool]:
    """Write the prior-weighted sum of the children's values into `tree.sums`, for chance or a modelled opponent.

    The result is the total weight, and whether the node is proven.
    """
    node = tree.nodes[index]
    is_chance = node["mover"] == CHANCE
    discount = 1.0 if is_chance else settings.discount
    probability = 0.0
    settled = 0
    _start_sums(tree, index, 0.0)
    for edge in range(node["first"], node["first"] + node["opened"]):
        if tree.edges[edge]["visits"]:
            settled += is_settled(tree, settings, edge)
            probability += tree.edges[edge]["prior"]
            _add_to_sums(tree, edge, discount * tree.edges[edge]["prior"])
    if is_chance and settings.completes_outcomes:
        for entry in range(len(tree.sums)):
            tree.sums[entry] += (1 - probability) * tree.values[index, ESTIMATE, entry]
        probability = 1.0
    return probability, settled == node["size"]


@inline
def _sum_by_visits(tree: Tree, settings: SearchSettings, index: int) -> tuple[float, bool]:
    """Write the visit-weighted sum of a node's estimate and its children's values into `tree.sums`.

    The result is the total weight, and whether the node is proven. A proven node takes the values of its best move.
    """
    node = tree.nodes[index]
    mover = int64(node["mover"])
    best = NONE
    settled = 0
    weight = 1
    _start_sums(tree, index, 1.0)
    for edge in range(node["first"], node["first"] + node["opened"]):
        visits = tree.edges[edge]["visits"]
        if visits == 0:
            continue
        if is_settled(tree, settings, edge):
            settled += 1
            if best == NONE or exact_q_value(tree, settings, edge, mover) > exact_q_value(tree, settings, best, mover):
                best = edge
            # A move that is known to lose will not be played, so it says nothing of the position.
            if sure_sign(tree, settings, edge, mover) < 0:
                continue
        weight += visits
        _add_to_sums(tree, edge, settings.discount * visits)
    if settled == node["size"] or (best != NONE and sure_sign(tree, settings, best, mover) > 0):
        _start_sums(tree, index, 0.0)
        _add_to_sums(tree, best, settings.discount)
        return 1.0, True
    return float(weight), False


@inline
def update_node(tree: Tree, settings: SearchSettings, index: int) -> None:
    """Recompute a node's values, and whether it is proven, from its children."""
    node = tree.nodes[index]
    if node["mover"] == CHANCE or is_modelled(tree, settings, int64(node["mover"])):
        weight, proven = _sum_by_priors(tree, settings, index)
    else:
        weight, proven = _sum_by_visits(tree, settings, index)
    share = 1 / weight
    for entry in range(len(tree.sums)):
        tree.values[index, MEAN, entry] = share * tree.sums[entry]
    fence()
    node["proven"] = proven


@inline
def back_up(tree: Tree, settings: SearchSettings, whole_path: bool) -> None:
    """Pop the steps whose simulations are done off the path, add their visits and update their nodes.

    With `whole_path`, all the steps are popped.
    """
    simulations = tree.counters[SIMULATIONS]
    while tree.counters[DEPTH]:
        step = last_step(tree)
        edge = tree.edges[step["edge"]]
        if not whole_path and simulations < step["until"] and not tree.nodes[edge["child"]]["proven"]:
            return
        index = int64(step["node"])
        hold(tree, settings, index)
        if simulations > step["since"]:
            edge["visits"] += simulations - step["since"]
            update_node(tree, settings, index)
        tree.nodes[index]["virtual_losses"] -= settings.shared
        release(tree, settings, index)
        tree.counters[DEPTH] -= 1


@inline
def finish_simulation(tree: Tree, settings: SearchSettings, leaf: int) -> None:
    """Make a node the child of the path's last edge. The next `find_leaf` backs its value up."""
    attach(tree, settings, last_step(tree), leaf)
    tree.counters[SIMULATIONS] += 1
