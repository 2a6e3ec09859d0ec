"""A seeded sample of hard, exactly solved endgames, on which players of large games are graded.

A position is hard if the look-ahead of `look_ahead.py` goes wrong in it at least half of the time. Where such positions
are too rare or too costly to find, the look-ahead is made shallower, and the sample says so.

Every limit here counts games, plies or nodes, and never seconds. The sample therefore depends only on the game and the
seed, and not on the machine or its number of threads.
"""

from contextlib import suppress
from functools import lru_cache, partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gamesenv.arena.look_ahead import open_actions
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.game.random_games import random_plies
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv.players.base import Player
from gamesenv.players.baselines import AlphaBetaPlayer
from gamesenv.players.perfect import PerfectPlayer
from gamesenv.search.exact.from_rules import Prover, can_prove
from gamesenv.search.exact.solver import GIGABYTES, SECONDS, shared_solver

_GAMES_PER_ROUND = 50
_FEWEST_IN_TRIAL = 5
"""The number of hard positions that the trial rounds must find for a depth of look-ahead to be used."""
_HARD_SHARE = 0.5
"""The look-ahead's largest chance of an optimal move in a hard position."""
_TABLE_BYTES = 500_000


class _Budget(NamedTuple):
    """The work that may be spent on a sample."""

    positions: int
    """The default size of the sample."""
    trial_rounds: int
    """The number of rounds that decide whether hard positions are common enough."""
    look_aheads: tuple[int, ...]
    """The depths of look-ahead to try, in plies, the deepest first."""
    search_nodes: int
    """The nodes that the look-ahead may be expected to need for playing one game."""
    proof_nodes: int
    """The nodes that the solver may search for all positions of one game. Easy positions get a quarter of them."""


_COMPILED = _Budget(positions=300, trial_rounds=1, look_aheads=(4, 2), search_nodes=100_000, proof_nodes=40_000)
_IN_PYTHON = _Budget(positions=100, trial_rounds=2, look_aheads=(2,), search_nodes=2000, proof_nodes=1200)
_NAMED = _COMPILED._replace(positions=1000, trial_rounds=5)
"""The budget of a game that names its endgames. They come from random games, and are quick to solve."""


class Endgame(NamedTuple):
    """A solved position, with the secret that its game started with."""

    state: State
    secret: int
    values: dict[int, float]
    """`values[action]` is the exact value for the mover of playing that legal action."""

    def optimal_share(self, actions: list[int]) -> float:
        """Return the share of `actions` that keep the position's value."""
        best = max(self.values.values())
        return sum(self.values[action] == best for action in actions) / len(actions)


class Sample(NamedTuple):
    """Distinct solved positions, at most one from each game."""

    endgames: list[Endgame]
    look_ahead: int
    """The depth in plies of the look-ahead that finds them hard. At 0, they merely have a wrong move."""


def _names_endgames(game: Game) -> bool:
    return game.is_endgame(game.new(0)) is not None


def _budget(game: Game) -> _Budget:
    return _IN_PYTHON if game.is_slow else _NAMED if _names_endgames(game) else _COMPILED


def _random_game(game: Game, rng: np.random.Generator) -> tuple[list[State], int]:
    """Play a random game, and return its live positions and its secret."""
    secret = game.draw_secret(rng)
    return [ply.before for ply in random_plies(game.start_state(secret), rng)], secret


def _is_hard(endgame: Endgame, guesses: list[int], look_ahead: int) -> bool:
    """Return whether a position belongs in the sample, given the actions between which the look-ahead guesses."""
    share = endgame.optimal_share(guesses) if guesses else 1.0
    return share <= _HARD_SHARE if look_ahead else share < 1


def _named_by_the_game(game: Game, look_ahead: int, rng: np.random.Generator) -> list[Endgame]:
    """Solve one random position that `Game.is_endgame` accepts from each random game, and return the hard ones."""
    picks = []
    for _ in range(_GAMES_PER_ROUND):
        states, secret = _random_game(game, rng)
        if suitable := [state for state in states if game.is_endgame(state) and len(state.legal_actions()) > 1]:
            picks.append((suitable[int(rng.random() * len(suitable))], secret))
    solver = shared_solver(game, SECONDS, GIGABYTES)
    if game.is_endgame(game.new(0)):  # Solving the start fills a table that then serves every position.
        solver.solve(game.new(0))
    values = solver.move_values([state for state, _ in picks])
    solved = [Endgame(*pick, by_action) for pick, by_action in zip(picks, values, strict=True)]
    return [each for each in solved if _is_hard(each, open_actions(each.state, look_ahead), look_ahead)]


def _searched_game(game: Game, look_ahead: int, rng: np.random.Generator, stop: Ints) -> tuple[list[State], int]:
    """Return the live positions and the secret of a game that alpha-beta plays against itself after a random opening.

    A random game usually ends by an oversight, in a position that is either trivial or far too open to solve. Players
    who take wins and avoid losses reach close endgames many times as often.
    """
    states, secret = _random_game(game, rng)
    if not look_ahead or not states:
        return states, secret
    most_plies = 100 + 4 * len(states)  # Careful players may never finish a game in which positions can repeat.
    player = AlphaBetaPlayer(game, look_ahead, rng)
    del states[1 + len(states) // 4 :]
    while len(states) < most_plies and not stop[0]:
        after = states[-1].play(player.act_until(states[-1], stop))
        if after.done:
            break
        states.append(after)
    return states, secret


def _earliest_hard(game: Game, look_ahead: int, rng: np.random.Generator, stop: Ints) -> Endgame | None:
    """Play a game, solve it backwards as far as the budget reaches, and return the earliest hard position found."""
    states, secret = _searched_game(game, look_ahead, rng, stop)
    prover = Prover(game, _TABLE_BYTES, _budget(game).proof_nodes // (1 if look_ahead else 4))
    found = None
    with suppress(SolverLimitError):
        for state in reversed(states):
            if stop[0] or not can_prove(state):
                break
            if len(guesses := open_actions(state, look_ahead)) > 1:
                endgame = Endgame(state, secret, prover.move_values(state.public(), stop))
                if _is_hard(endgame, guesses, look_ahead):
                    found = endgame
    return found


@lru_cache(maxsize=2048)
def _round(game: Game, look_ahead: int, seed: int, number: int) -> list[Endgame]:
    """Return the hard positions of one round of games. Samples of every size share the cached rounds."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[number]))
    if _names_endgames(game):
        return _named_by_the_game(game, look_ahead, rng)
    found = workers.map_jobs(partial(_earliest_hard, game, look_ahead), rng.spawn(_GAMES_PER_ROUND))
    return [endgame for endgame in found if endgame]


def _has_enough_hard(game: Game, look_ahead: int) -> bool:
    totals = accumulate(len(_round(game, look_ahead, 0, number)) for number in range(_budget(game).trial_rounds))
    return any(total >= _FEWEST_IN_TRIAL for total in totals)


def _deepest_look_ahead(game: Game) -> int:
    """Return the deepest look-ahead that is affordable and finds enough hard positions, or else 0.

    The choice uses fixed games, so that grades with different seeds measure the same thing.

    Raises:
        GamesenvError: If the game names no endgames, and the solver cannot search its positions from the rules.
    """
    rng = np.random.default_rng(0)
    games = [_random_game(game, rng)[0] for _ in range(5)]
    states = [state for played in games for state in played]
    if not _names_endgames(game) and not any(map(can_prove, states)):
        reason = "chance" if game.num_players == 2 else "one seat" if game.num_players == 1 else "more than two seats"
        raise GamesenvError(
            f"{game} cannot be graded. It is too large to solve whole, and the solver cannot prove single endgames of "
            f"a large game with {reason}. Compare players with evaluate or the arena, or grade a smaller version."
        )
    widths = np.array([len(state.legal_actions()) for state in states], np.float64)
    budget = _budget(game)
    for plies in budget.look_aheads:
        is_affordable = np.sum(widths ** (plies / 2)) / len(games) <= budget.search_nodes  # Alpha-beta's best case.
        if is_affordable and _has_enough_hard(game, plies):
            return plies
    return 0


def sample(game: Game, count: int | None, seed: int) -> Sample:
    """Return hard, solved positions of a large game.

    Args:
        game: The public game to sample.
        count: The number of positions wanted, or None for the default. Fewer are returned if new ones become too rare.
        seed: The seed of the games. The same seed gives the same positions.

    Raises:
        GamesenvError: If no position with a wrong move can be solved.
    """
    look_ahead = _deepest_look_ahead(game)
    budget = _budget(game)
    count = count or budget.positions
    found: dict[State, Endgame] = {}
    rounds = 0
    # Sampling goes on at half the rate that a trial needs, and has a head start, so that bad luck does not end it.
    while len(found) < count and rounds < budget.trial_rounds * (4 + 2 * len(found) / _FEWEST_IN_TRIAL):
        for endgame in _round(game, look_ahead, seed, rounds):
            found.setdefault(endgame.state.public(), endgame)
        rounds += 1
    if not found:
        raise GamesenvError(
            f"{game} cannot be graded, because no position in which a move loses value was quick to solve. "
            "Compare players with evaluate or the arena."
        )
    return Sample(list(found.values())[:count], look_ahead)


class _Refuter(Player):
    """A player that makes the best move whose value a short search proves, or any move if it proves none."""

    def act(self, state: State) -> int:
        most_nodes = _budget(state.game).proof_nodes
        values: dict[int, float] = {}
        for nodes in (most_nodes // 100, most_nodes // 10, most_nodes):
            for action in state.legal_actions():
                if action not in values and max(values.values(), default=0) <= 0:
                    with suppress(SolverLimitError):
                        prover = Prover(state.game, _TABLE_BYTES, nodes)
                        values[action] = prover.value(state.play(action), state.mover, workers.new_stop())
        return max(state.legal_actions(), key=lambda action: values.get(action, 0))


def opponent(game: Game) -> Player:
    """Return a player that punishes a mistake in one of the game's sampled positions.

    `PerfectPlayer` solves every move. In a game that names no endgames, a move that throws the win away may be far too
    hard for that.
    """
    return PerfectPlayer(game) if _names_endgames(game) else _Refuter(0)
