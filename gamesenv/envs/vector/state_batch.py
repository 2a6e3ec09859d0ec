"""`StateBatch`: what `Batch` does, for a game whose rules are in Python. It steps one game after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.rows import Ints, Mask, Observation
from gamesenv.core.seeding import make_rng
from gamesenv.envs.base import chosen_start, usual_start
from gamesenv.envs.vector import arrays
from gamesenv.envs.vector.arrays import Options, Outputs
from gamesenv.players.base import Player, RowPlayer, ask
from gamesenv.players.baselines import SearchPlayer


@dataclass
class _Episode:
    state: State
    opponent: Player
    """Plays from the next start on."""
    rng: np.random.Generator = field(default_factory=np.random.default_rng)
    seat: int = 0
    seated: dict[int, Player] = field(default_factory=dict)
    steps: int = 0
    over: bool = False

    @property
    def replying(self) -> Player | None:
        return None if self.state.done else self.seated.get(self.state.mover)


class StateBatch:
    def __init__(self, game: Game, size: int, opponent: Player, options: Options) -> None:
        self.game = game
        self.size = size
        self.rng = np.random.default_rng()
        """For opponents that are asked for many games at once."""
        self.masks: Mask = np.zeros((size, game.num_actions), np.int8)
        self.ready = False
        self._options = options
        self._episodes = [_Episode(game.start_state(0), opponent) for _ in range(size)]
        self._finals: dict[int, tuple[State, int]] = {}

    def opponent_of(self, index: int) -> Player:
        return self._episodes[index].opponent

    def set_opponent(self, opponent: Player, indices: Ints) -> None:
        for index in indices:
            self._episodes[index].opponent = opponent

    def close(self) -> None:
        for episode in self._episodes:
            episode.opponent.close()

    def check_ready(self) -> None:
        if not self.ready:
            raise ResetNeeded("Call reset() before using the environment.")

    def state(self, index: int) -> State:
        return self._episodes[index].state

    def seats(self) -> Ints:
        self_play = self._options.seat == arrays.EVERY_SEAT
        return np.array([each.state.mover if self_play else each.seat for each in self._episodes], np.int64)

    def finals(self, indices: Ints) -> tuple[Observation, Mask, Ints]:
        states, seats = zip(*(self._finals[index] for index in indices.tolist()), strict=True)
        return *self.game.observe_rows(self.game.stack(states), np.array(seats)), np.array(seats)

    def _rows(self) -> Any:
        return self.game.stack([episode.state for episode in self._episodes])

    def random_actions(self) -> Ints:
        self.check_ready()
        return self.game.random_actions(self._rows(), self.rng.bit_generator.random_raw() >> 1)

    def _observe(self) -> Observation:
        observations, self.masks = self.game.observe_rows(self._rows(), self.seats())
        self.ready = True
        return observations

    def _play_opponents(self, episodes: Sequence[_Episode]) -> None:
        while waiting := [(episode, player) for episode in episodes if (player := episode.replying)]:
            for opponent in {id(player): player for _, player in waiting}.values():
                group = [episode for episode, player in waiting if player is opponent]
                if isinstance(opponent, RowPlayer) and not isinstance(opponent, SearchPlayer):
                    actions = ask(opponent, [episode.state for episode in group], self.rng)
                else:
                    actions = [ask(opponent, [episode.state], episode.rng)[0] for episode in group]
                for episode, action in zip(group, actions, strict=True):
                    try:
                        episode.state = episode.state.play(action)
                    except GamesenvError as error:
                        raise GamesenvError(f"The opponent {opponent} broke the rules. {error}") from None

    def _start(self, episode: _Episode, options: Mapping[str, Any] | None) -> None:
        """It draws from the episode's generator in the order that `GameEnv` does."""
        game = self.game
        rng = episode.rng
        seat = self._options.seat
        chosen = chosen_start(game, options, rng)
        episode.steps = 0
        episode.over = False
        for _ in range(self._options.attempts):
            episode.seat = seat
            if seat == arrays.ANY_SEAT:
                episode.seat = chosen.mover if chosen else int(rng.random() * game.num_players)
            others = [] if seat == arrays.EVERY_SEAT else sorted(set(range(game.num_players)) - {episode.seat})
            episode.seated = {other: episode.opponent.for_episode(rng) for other in others}
            episode.state = chosen or usual_start(game, self._options.opening_plies, rng)
            self._play_opponents([episode])
            if not episode.state.done:
                return
        raise GamesenvError(f"From this start, {game} ends before seat {episode.seat} has a turn.")

    def reset(self, indices: Ints, seeds: Sequence[int | None], options: Mapping[str, Any] | None) -> Observation:
        if len(indices) < self.size:
            self.check_ready()
        self.ready = False
        given = [seed for seed in seeds if seed is not None]
        if given:
            self.rng = make_rng(given[0]).spawn(1)[0]
        for index, seed in zip(indices.tolist(), seeds, strict=True):
            if seed is not None:
                self._episodes[index].rng = make_rng(seed)
            self._start(self._episodes[index], options)
        return self._observe()

    def _check(self, actions: list[int]) -> None:
        for index, (episode, action) in enumerate(zip(self._episodes, actions, strict=True)):
            if episode.over and self._options.mode == arrays.DISABLED:
                raise ResetNeeded(f"Environment {index} is over: reset it with options={{'reset_mask': ...}}.")
            refused = not 0 <= action < self.game.num_actions or (
                self._options.strict and not self.masks[index, action]
            )
            if refused and not episode.over:
                try:
                    episode.state.play(action)  # It words the error.
                except GamesenvError as error:
                    raise GamesenvError(f"Environment {index}: {error}") from None

    def step(self, actions: Ints) -> Outputs:
        """If an action is refused, nothing has changed."""
        self.check_ready()
        self._check(actions.tolist())
        self.ready = False
        flags = np.zeros((arrays.FLAGS, self.size), bool)
        rewards = np.zeros(self.size)
        returns = np.zeros((self.size, self.game.num_players))
        acting_seats = self.seats()
        stepping = {index: episode for index, episode in enumerate(self._episodes) if not episode.over}
        for index, episode in enumerate(self._episodes):
            if episode.over:
                self._start(episode, None)
            elif self.masks[index, actions[index]]:
                episode.state = episode.state.play(actions[index])
            else:
                episode.state = episode.state.forfeit()
                flags[arrays.ILLEGAL, index] = True
        self._play_opponents(list(stepping.values()))

        seats = self.seats()
        for index, episode in stepping.items():
            episode.steps += 1
            flags[arrays.TERMINATED, index] = episode.state.done
            flags[arrays.TRUNCATED, index] = episode.steps >= self._options.max_steps
            returns[index] = episode.state.returns
            rewards[index] = returns[index, acting_seats[index]]
            episode.over = episode.state.done or episode.steps >= self._options.max_steps
            if episode.over and self._options.mode == arrays.SAME_STEP:
                self._finals[index] = episode.state, seats[index]
                self._start(episode, None)
        return Outputs(self._observe(), flags, self.seats(), rewards, returns, np.empty((0, 0), np.uint64))
