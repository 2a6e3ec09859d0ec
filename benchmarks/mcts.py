"""Compare our `mcts` with OpenSpiel's C++ MCTSBot on one core: in speed, and in a match at equal simulations.

python benchmarks/mcts.py [GAMES]    Without GAMES, no match is played.
"""

import sys
from functools import partial

import numpy as np
from common import peers
from common.timing import rates, use_one_core
from common.tiny import pick

import gamesenv
from gamesenv.core.game.openings import random_opening

PEERS = {"Reversi-8x8": "othello", "Quoridor-9x9": "quoridor(board_size=9,wall_count=10)"}
SPEED_SIMULATIONS = pick(1000, 10)
MATCH_SIMULATIONS = pick(200, 3)


class OpenSpielBot(gamesenv.Player):
    """OpenSpiel's MCTSBot, with one rollout a simulation, its solver on, and its examples' exploration constant."""

    def __init__(self, name: str, simulations: int) -> None:
        import pyspiel

        super().__init__(0)
        self.peer, self.mirrored = pyspiel.load_game(PEERS[name]), name.startswith("Quoridor")
        evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
        self.bot = pyspiel.MCTSBot(self.peer, evaluator, 2.0, simulations, 1000, True, 0, False)

    def translate(self, move: str) -> str:
        """Convert a move's name to or from OpenSpiel's notation, which numbers Quoridor's ranks from the other side."""
        return f"{move[0]}{9 + (len(move) == 2) - int(move[1])}{move[2:]}" if self.mirrored else move

    def their_state(self, state: gamesenv.State) -> object:
        """Return OpenSpiel's state after the same moves."""
        theirs = self.peer.new_initial_state()
        for move in state.history:
            theirs.apply_action(theirs.string_to_action(self.translate(move)))
        return theirs

    def act(self, state: gamesenv.State) -> int:
        theirs = self.their_state(state)
        return state.action(self.translate(theirs.action_to_string(self.bot.step(theirs))))


def search_all(search, states: list) -> int:
    """Search each state, and return the total number of simulations."""
    for state in states:
        search(state)
    return SPEED_SIMULATIONS * len(states)


def main() -> None:
    use_one_core()
    games = int(sys.argv[1]) if sys.argv[1:] else 0
    games = pick(games, min(games, 2))
    with_peer = peers.wanted("pyspiel")
    for name in PEERS:
        game, rng = gamesenv.load(name), np.random.default_rng(0)
        # These positions are so early that neither search can prove its root and stop short of its simulations.
        states = [random_opening(game.new(), plies, rng) for plies in (0, 5, 10, 15, 20)]
        ours = partial(search_all, gamesenv.player(f"mcts:{SPEED_SIMULATIONS}", game, 0).act, states)
        if not with_peer:
            print(f"{name}: {rates({'ours': ours})['ours']:,.0f} simulations/s")
            continue
        peer = OpenSpielBot(name, SPEED_SIMULATIONS)
        theirs = partial(search_all, peer.bot.step, [peer.their_state(state) for state in states])
        rate = rates({"ours": ours, "theirs": theirs})
        ratio = rate["ours"] / rate["theirs"]
        print(f"{name}: {rate['ours']:,.0f} simulations/s, OpenSpiel {rate['theirs']:,.0f}: {ratio:.1f} times")
        if games:
            players = [f"mcts:{MATCH_SIMULATIONS}", OpenSpielBot(name, MATCH_SIMULATIONS)]
            result = gamesenv.tournament(players, game, games=games, opening_plies=2)
            s = next(standing for standing in result.standings if standing.player == players[0])
            print(
                f"  ours won {s.wins}, drew {s.draws}, lost {s.losses}: "
                f"{2 * s.elo:+.0f} Elo ({2 * s.elo_low:+.0f} to {2 * s.elo_high:+.0f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
