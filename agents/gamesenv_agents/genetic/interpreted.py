"""Fitness in a game whose rules are in Python, an external PettingZoo environment among them.

It plays one game at a time and only forwards, which is all that some environments allow.
"""

from typing import Any

import numpy as np

import gamesenv
from gamesenv import Game, GamesenvError, State
from gamesenv.core.openings import random_action
from gamesenv.core.rows import Floats
from gamesenv.players.base import ask
from gamesenv_agents.genetic.fitness import OPPONENT, Candidates, FitnessEvaluator, Matchups, random_play
from gamesenv_agents.genetic.genomes import RandomPlay

_SAMPLED_TURNS = 500


class InterpretedFitnessEvaluator(FitnessEvaluator):
    game: Game

    def __init__(self, game: Game) -> None:
        self.game = game
        self.seats = game.num_players

    def seat_opponent(self, spec: Any) -> None:
        self._opponent = gamesenv.player(spec, self.game)

    def sizes(self) -> tuple[tuple[int, ...], int]:
        return self.game.observation_shape, self.game.num_actions

    def random_play(self) -> RandomPlay:
        return random_play(self.game, _SAMPLED_TURNS)

    def _play_matchup(self, candidates: Candidates, matchups: Matchups, game: int, actions: list[int]) -> State:
        rng = np.random.default_rng(matchups.seeds[game])
        seating = matchups.seating[game].tolist()
        opponents = [self._opponent.for_episode(rng) for _ in seating]
        state = self.game.new(rng)
        while not state.done:
            player = seating[state.mover]
            in_opening = len(state.history) < matchups.opening_plies[game]
            if in_opening or (player >= candidates.rated and rng.random() < candidates.hall_noise):
                action = random_action(state, rng)
            elif player == OPPONENT:
                (action,) = ask(opponents[state.mover], [state], rng)
                if not state.is_legal(action):
                    raise GamesenvError(f"The opponent {self._opponent} chose an illegal action.")
            else:
                action = int(
                    candidates.genome.act(candidates.genes[player], state.observation(), state.action_mask())[0]
                )
            actions.append(action)
            state = state.play(action)
        return state

    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        returns = np.zeros((len(matchups.seeds), self.seats))
        for game in range(len(returns)):
            log = actions if game == 0 and actions is not None else []
            returns[game] = self._play_matchup(candidates, matchups, game, log).returns
        return returns
