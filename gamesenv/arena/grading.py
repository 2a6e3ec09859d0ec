"""`grade`: how far a player is from perfect play, measured with the exact solver."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamesenv.arena import endgames
from gamesenv.arena.intervals import share_interval
from gamesenv.arena.matches import play_games
from gamesenv.arena.policies import GraphPolicy, action_probabilities
from gamesenv.core.drawing import display
from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.game.trials import require_fair_search, usual_return
from gamesenv.core.game.verdicts import verdicts
from gamesenv.core.seeding import make_rng
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv.games.catalog import as_game
from gamesenv.players.base import Player
from gamesenv.players.specs import open_players
from gamesenv.search.exact.graph.graph_values import TOLERANCE, Graph
from gamesenv.search.exact.solver import whole_game

MAX_POSITIONS = 1_000_000
_ATTEMPTS_AT_A_LINE = 5


@dataclass(frozen=True)
class Line:
    """An example game in which the graded player loses, or gets a lower return than it could have had."""

    seat: int
    """The graded player's seat."""
    result: float
    """The player's return."""
    record: str
    """The game as text that `Game.replay` reads. It stops before the end if the player's next action is illegal."""
    random_plies: int = 0
    """The number of moves that lead to a sampled position. Neither the player nor its opponent chose them."""
    is_loss: bool = True
    """True if the player's return is below the mean of all seats' returns."""


@dataclass(frozen=True)
class Grade:
    """A player's distance from perfect play, as `grade` returns it.

    The first three fields are None for a game that is too large for all its positions to be enumerated.
    """

    worst_case: tuple[float, ...] | None
    """The player's expected return against an exact best response, for each seat."""
    game_value: tuple[float, ...] | None
    """The return that perfect play can guarantee in expectation, for each seat."""
    exploitability: float | None
    """The mean over seats of `game_value - worst_case`. Lower is better, and perfect play has 0."""
    optimal_share: float | None
    """The share of positions, from 0 to 1, in which the player chooses an optimal move.

    A position counts only if it is possible to make a mistake in it. The share is None if there is no such position.
    """
    positions: int
    """The number of positions on which `optimal_share` was measured."""
    sampled: bool
    """True if those positions are a sample, and False if they are all that the game has."""
    illegal_moves: int
    """The number of positions in which the player chose an illegal action, or might. That counts as a loss."""
    line: Line | None
    """An example of a game that the player loses, or in which it does worse than perfect play. It may be None."""
    draws: int = 1
    """The number of actions sampled in each position. Above 1 the player is random, and the figures are estimates."""
    optimal_share_interval: tuple[float, float] | None = None
    """The 95% interval of `optimal_share`. Both ends equal the share if it is exact."""
    look_ahead: int | None = None
    """The difficulty of a large game's sampled endgames, or None in a small game.

    A search of this many plies, without a heuristic, goes wrong in each of them at least half of the time. It is 4, or
    2 if such positions are too rare or too costly to find. At 0 no hard positions were found, and the sample is of any
    endgames with a wrong move. Shares are comparable only within one game and one look-ahead.
    """
    random_share: float | None = None
    """The `optimal_share` of a random player on the same sampled endgames, or None in a small game."""

    def exploitability_text(self) -> str:
        """Return `exploitability`, with a word that says whether it is exact."""
        if self.exploitability is None:
            return "-"
        return f"{self.exploitability:.3f} ({'exact' if self.draws == 1 else 'estimate'})"

    def optimal_share_text(self) -> str:
        """Return `optimal_share` in percent, with its interval or the word "exact"."""
        if self.optimal_share is None or self.optimal_share_interval is None:
            return "-"
        low, high = self.optimal_share_interval
        return f"{self.optimal_share:.1%} ({'exact' if low == high else f'{low:.1%} to {high:.1%}'})"

    def sample_text(self) -> str:
        """Return sentences that say how hard a large game's sampled endgames are, or "" in a small game."""
        if self.look_ahead is None:
            return ""
        difficulty = (
            f"The positions are endgames that looking {self.look_ahead} moves ahead is not enough to get right."
            if self.look_ahead
            else "Too few hard endgames were found. These may be easy, so a high share says little about strength."
        )
        return f"{difficulty} A random player gets {self.random_share:.1%}."

    def _repr_html_(self) -> str:
        rows: list[tuple[str, object]] = []
        if self.worst_case and self.game_value:
            rows.append(("Exploitability", self.exploitability_text()))
            for seat, (worst, ideal) in enumerate(zip(self.worst_case, self.game_value, strict=True)):
                rows.append((f"Worst case from seat {seat}", f"{worst:+.3f}, where perfect play has {ideal:+.3f}"))
        if self.optimal_share is not None:
            rows.append(("Optimal moves", f"{self.optimal_share_text()} of {self.positions:,} positions"))
        if self.look_ahead is not None:
            rows.append(("Sample", self.sample_text()))
        rows.append(("Illegal moves", self.illegal_moves))
        caption = (
            f"A game in which the player gets {self.line.result:+g} from seat {self.line.seat}: {self.line.record}"
            if self.line
            else ""
        )
        return display.table(["Grade", "Value"], rows, caption)


def _record(state: State, secret: int) -> str:
    tags = [f'[{name} "{value}"]' for name, value in state.game.secret_tags(secret).items()]
    return " ".join([*tags, *state.history])


def _worst_line(graph: Graph, policy: GraphPolicy, values: Floats, secret: int, seat: int) -> Line | None:
    """Return the game against the best response in which the player's choices and chance go worst for `seat`.

    Return None if that line repeats a position or leaves the graph.
    """
    state = graph.game.start_state(secret).public()
    seen = set[State]()
    legal_chance = policy.per_node()
    while not state.done:
        node = graph.find(state)
        if node is None or state in seen:
            return None
        seen.add(state)
        edges = np.arange(graph.first[node], graph.first[node + 1])
        if graph.movers[node] == seat:
            if legal_chance[node] < 1 - TOLERANCE:
                break
            edges = edges[policy.edges[edges] > 0]
        edge = edges[graph.expected(values, edges).argmin()]
        outcome = int(values[graph.children[edge]].argmin())
        if state.has_secret and graph.game.secret_option:
            secret = outcome
        _, state = state.chances(graph.actions[edge])[outcome]
    returns = state.forfeit().returns
    return Line(seat, returns[seat], _record(state, secret), is_loss=bool(verdicts(returns)[seat] < 0))


def _decisive_nodes(graph: Graph) -> tuple[Ints, Floats]:
    """Return the nodes at which a mistake is possible, and an array that is 1 for each optimal edge and else 0."""
    best_play = graph.best_play()
    best = best_play.values[graph.movers[graph.parents], graph.parents]
    keeps = best_play.edges[:, 0] > best - TOLERANCE
    return np.unique(graph.parents[~keeps]), keeps.astype(np.float64)


def _mean_at(values: Floats, nodes: Ints, weights: list[float] | None = None) -> float:
    """Return the mean of `values` at `nodes`, which may be weighted.

    The mean is rounded so that floating-point error does not leave a perfect player 1e-16 short. Adding zero turns -0.0
    into 0.0.
    """
    return round(float(np.average(values[nodes], weights=weights)), 12) + 0.0


def _grade_whole(
    player: Player, game: Game, graph: Graph, rng: np.random.Generator, max_positions: int | None, seed: int
) -> Grade:
    """Grade a player against an exact best response, in a game whose whole graph fits in memory."""
    roots = np.array([graph.find(start) for start in game.starts()])
    odds = [game.start_odds[game.start_index(secret)] for secret in game.start_secrets()]
    policy = GraphPolicy.wherever_reached(graph, player, rng, roots)
    seats = range(game.num_players)
    values = [graph.against_best_response(seat, policy.edges) for seat in seats]
    worst_case = tuple(_mean_at(values[seat], roots, odds) for seat in seats)
    game_value = tuple(_mean_at(graph.best_play().values[seat], roots, odds) for seat in seats)

    weakest = max(seats, key=lambda seat: (game_value[seat] - worst_case[seat], -worst_case[seat]))
    start = int(values[weakest][roots].argmin())
    line = _worst_line(graph, policy, values[weakest], game.start_secrets()[start], weakest)
    is_lost_anyway = line is not None and line.is_loss and game_value[weakest] < usual_return(game.public)
    if worst_case[weakest] >= game_value[weakest] and not is_lost_anyway:
        line = None

    nodes, keeps_value = _decisive_nodes(graph)
    sampled = False
    if max_positions is not None and max_positions < len(nodes):
        sampled = True
        nodes = make_rng(seed).choice(nodes, max_positions, replace=False)
    policy.ask_at(nodes)
    share = interval = None
    if len(nodes):
        share = _mean_at(policy.per_node(keeps_value), nodes)
        interval = share, share
        if sampled or policy.draws > 1:
            interval = share_interval(share, len(nodes) * (1 if sampled else policy.draws))
    return Grade(
        worst_case=worst_case,
        game_value=game_value,
        exploitability=float(np.mean(np.subtract(game_value, worst_case))),
        optimal_share=share,
        positions=len(nodes),
        sampled=sampled,
        illegal_moves=int(np.sum(policy.per_node()[policy.asked] < 1 - TOLERANCE)),
        line=line,
        draws=policy.draws,
        optimal_share_interval=interval,
    )


def _line_after_mistake(
    player: Player, mistakes: list[tuple[endgames.Endgame, int]], rng: np.random.Generator
) -> Line | None:
    """Return a game that the player loses after one of `mistakes`, or None if none is found."""
    for (state, secret, _), action in mistakes[:_ATTEMPTS_AT_A_LINE]:
        seat = state.mover
        opponent = endgames.opponent(state.game)
        seating = [player if other == seat else opponent for other in range(state.game.num_players)]
        after = state.play(action) if state.is_legal(action) else state.forfeit()
        end = play_games([after], [seating], rng)[0].state
        if verdicts(end.returns)[seat] < 0:
            return Line(seat, end.returns[seat], _record(end, secret), len(state.history))
    return None


def _grade_sample(player: Player, game: Game, rng: np.random.Generator, count: int | None, seed: int) -> Grade:
    """Grade a player in a large game, on a sample of hard endgames."""
    sample, look_ahead = endgames.sample(game.public, count, seed)
    probabilities = action_probabilities(player, [endgame.state for endgame in sample], rng)
    values = np.full(probabilities.shape, -np.inf)
    for row, endgame in zip(values, sample, strict=True):
        row[list(endgame.values)] = list(endgame.values.values())
    keeps = values == values.max(axis=1, keepdims=True)
    losing = zip(*np.nonzero((probabilities > 0) & ~keeps & (values < 0)), strict=True)
    share = round(float(probabilities[keeps].sum() / len(sample)), 12)
    return Grade(
        worst_case=None,
        game_value=None,
        exploitability=None,
        optimal_share=share,
        optimal_share_interval=share_interval(share, len(sample)),
        positions=len(sample),
        sampled=True,
        illegal_moves=int(np.any((probabilities > 0) & np.isinf(values), axis=1).sum()),
        line=_line_after_mistake(player, [(sample[index], int(action)) for index, action in losing], rng),
        look_ahead=look_ahead,
        random_share=float(np.mean([endgame.optimal_share(list(endgame.values)) for endgame in sample])),
    )


def grade(player: Any, game: Game | str, *, positions: int | None = None, seed: int = 0) -> Grade:
    """Measure a player's distance from perfect play.

    Args:
        player: The player to grade, as anything that `gamesenv.player` takes.
        game: A game, or its name.
        positions: The most positions to try for `optimal_share`. The default is all positions of a small game. A large
            game is graded on hard endgames: 1,000 in a built-in game, and 100 to 300 in most others.
        seed: The seed that picks the positions, and seeds a player that is given as a spec. A `Player` object keeps its
            own seed.

    Returns:
        The player's share of optimal moves and, in a small game, its exploitability.

    Raises:
        GamesenvError: If the player has memory, or the solver cannot be used on the game. That includes a large game
            with dice or with more than two seats.

    Examples:
        >>> gamesenv.grade("perfect", "Stones-21").exploitability
        0.0
    """
    game = as_game(game)
    seed = checked_int("The seed", seed, 0, 2**64 - 1)
    if positions is not None:
        positions = checked_int("The number of positions", positions, 1, MAX_POSITIONS)
    with open_players([player], game) as (graded,):
        if graded.has_memory:
            raise GamesenvError(
                f"{graded} has memory, so its move depends on how a position was reached. An exact grade asks once "
                "for each position. Use evaluate or the arena."
            )
        require_fair_search(game, "The solver")
        rng = copy.deepcopy(graded.rng) if graded is player else make_rng(seed)
        if graph := whole_game(game.public):
            return _grade_whole(graded, game, graph, rng, positions, seed)
        return _grade_sample(graded, game, rng, positions, seed)
