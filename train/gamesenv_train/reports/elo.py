"""Rates the strength of runs over their training, in one tournament of their stored weights and the baselines.

A stage is one set of a run's weights: a snapshot from its history, or its final weights.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import combinations, cycle, islice, pairwise
from pathlib import Path

import numpy as np

from gamesenv import Game, GamesenvError, Player
from gamesenv.arena import openings
from gamesenv.arena.intervals import ERROR_RATE
from gamesenv.arena.ratings import Fit, Rating
from gamesenv.arena.tally import Tally
from gamesenv.arena.tournament import matchups_of, play_batch
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.core.simulator.rows import Floats
from gamesenv.players.specs import open_players
from gamesenv_agents.runs import folders, history
from gamesenv_agents.runs.config import read_config
from gamesenv_train.reports import estimates
from gamesenv_train.reports.groups import Group, Member
from gamesenv_train.reports.players import OwnCode
from gamesenv_train.training import metrics
from gamesenv_train.training.final_evaluation import Estimate

MOST_RUNS = 60
BASELINES = ("random", "greedy", "mcts:200")
_MOST_PLAYERS = 180
_RIVALS = 3
"""The number of other runs that each earlier stage plays, each at its stage with the closest training time."""
_FINAL_MEETINGS = 32
"""The number of pairings of each run's final weights with those of other runs. The verdict rests on them."""
_BATCH = 4096
"""The number of games played at a time. It is large so that each player can batch its searches."""


def _combined(over_seeds: estimates.Interval, from_games: Floats) -> estimates.Interval:
    """Add the margins of the seeds and of the games in quadrature. `from_games` holds the rating and its two bounds.

    All seeds share the error in the rating of `random`, so their spread does not show it.
    """
    mean, (_, low, high) = over_seeds.mean, from_games
    margin = np.nan_to_num(over_seeds.high - mean)  # A single seed has no margin.
    return estimates.Interval(mean, mean - np.hypot(margin, mean - low), mean + np.hypot(margin, high - mean))


@dataclass(frozen=True)
class Ratings:
    """The Elo ratings from a report's tournament, on a scale on which `random` has 0.

    Players are identified by index: first the stages of all runs, and then the baselines.
    """

    game: Game
    games: int
    """The number of games that were played."""
    fit: Fit
    cpu_seconds: Floats
    """The training time of each stage in CPU seconds, by player index."""
    runs: dict[Path, range]
    """The player indices of each run's stages, from the earliest to the final one."""
    baseline_players: dict[str, int]
    """The player index of each baseline, keyed by its spec."""

    @property
    def elo(self) -> Floats:
        """Return the rating of each player, shape (players,)."""
        elo: Floats = self.fit.elo - self.fit.elo[self.baseline_players["random"]]
        return elo

    @property
    def baselines(self) -> dict[str, float]:
        """Return the rating of each baseline, keyed by its spec."""
        return {name: float(self.elo[player]) for name, player in self.baseline_players.items()}

    def _runs_of(self, group: Group) -> list[range]:
        return [self.runs[member.path] for member in group.members]

    def _final_weights(self, group: Group) -> Floats:
        """Return coefficients, shape (seeds, players), whose product with `elo` is each seed's final rating."""
        return estimates.by_seed(group.members, list(np.eye(len(self.elo))[[run[-1] for run in self._runs_of(group)]]))

    def _above_random(self, weights: Floats) -> Rating:
        return self.fit.rating(weights - np.eye(len(weights))[self.baseline_players["random"]])

    def final_by_seed(self, group: Group) -> Floats:
        """Return the rating of the final weights for each of the group's seeds, shape (seeds,)."""
        return self._final_weights(group) @ self.elo

    def final(self, group: Group) -> Estimate:
        """Return the group's mean final rating, with an interval that allows for both its seeds and the games."""
        from_games = self._above_random(self._final_weights(group).mean(axis=0))
        return Estimate(*map(float, _combined(estimates.interval(self.final_by_seed(group)), np.array(from_games))))

    def lead(self, ahead: Group, behind: Group, error_rate: float = ERROR_RATE) -> Rating:
        """Return the Elo lead of one group's final weights over another's. Its interval ignores the seeds' spread."""
        weights = self._final_weights(ahead).mean(axis=0) - self._final_weights(behind).mean(axis=0)
        return self.fit.rating(weights, error_rate)

    def curve(self, group: Group) -> tuple[Floats, estimates.Interval]:
        """Return CPU seconds and the group's mean rating at those times, with an interval like that of `final`."""
        runs = self._runs_of(group)
        series = [(self.cpu_seconds[run], self.elo[run]) for run in runs]
        seconds, over_seeds = estimates.mean_curve(group.members, series)
        # A point between two stages is a weighted sum of their ratings.
        weights = np.zeros((len(runs), len(seconds), len(self.elo)))
        for own, run in zip(weights, runs, strict=True):
            own[:, run] = np.transpose([np.interp(seconds, self.cpu_seconds[run], unit) for unit in np.eye(len(run))])
        points = estimates.by_seed(group.members, list(weights)).mean(axis=0)
        return seconds, _combined(over_seeds, np.array([self._above_random(point) for point in points]).T)


def _stages(member: Member, most: int) -> Iterator[tuple[folders.Run, float]]:
    """Yield up to `most` of the run's latest sets of weights, each with its CPU seconds of training, in order."""
    final = folders.read(member.path)
    earlier = [each.steps for each in history.snapshots(member.path) if each.steps < final.counters.get("steps", 0)]
    for steps in earlier[1 - most :]:
        snapshot = folders.read_at(member.path, steps)
        yield snapshot, snapshot.counters["cpu_seconds"]
    last = member.rows[-1] if member.rows else {}
    yield final, last.get(metrics.CPU_SECONDS, last.get("time/seconds", 0.0))


def _meetings(
    runs: Sequence[range], seconds: Floats, baselines: range, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Return the pairings of the tournament as pairs of player indices. A pair may occur several times.

    Each stage plays the next stage of its run, and stages of other runs with a similar training time, since those are
    likely to be about as strong. The first, middle and final stages also play the baselines.
    """
    meetings = list(pairwise(baselines))
    for run in runs:
        meetings += pairwise(run)
        meetings += [(baseline, player) for baseline in baselines for player in {run[0], run[len(run) // 2], run[-1]}]
        others = [other for other in runs if other is not run]
        for player in run[:-1]:
            for index in rng.permutation(len(others))[:_RIVALS]:
                meetings.append((player, min(others[index], key=lambda rival: abs(seconds[rival] - seconds[player]))))
    finals = rng.permutation(list(combinations([run[-1] for run in runs], 2))).tolist()
    count = _FINAL_MEETINGS * len(runs) // 2
    if 0 < len(finals) < count:  # Then all pairs meet equally often.
        count -= count % len(finals)
    return meetings + [(one, other) for one, other in islice(cycle(finals), count)]


def rate(groups: Sequence[Group], games: int, seed: int, code: OwnCode) -> Ratings:
    """Play a tournament among the stages of the groups' runs and the baselines, and return the ratings.

    Args:
        groups: Groups of runs that all have the same game and options.
        games: The number of games for each pairing. It is rounded up to a multiple of the number of seats.
        seed: The random seed of the pairings and the games.
        code: The user's objects that the runs need in order to play.

    Raises:
        GamesenvError: If there are more than `MOST_RUNS` runs, or a run cannot be loaded.
    """
    members = [(group, member) for group in groups for member in group.members]
    if len(members) > MOST_RUNS:
        raise GamesenvError(f"--elo rates up to {MOST_RUNS} runs of a game, got {len(members)}.")
    first = groups[0].members[0].path
    game = folders.Run(first, read_config(first), {}, {}).game()
    baselines = BASELINES[:1] if what_is_hidden(game) else BASELINES
    with ExitStack() as stack:
        players: list[Player] = []
        names, times, runs = [], [], {}
        for group, member in members:
            start = len(players)
            for stage, cpu_seconds in _stages(member, _MOST_PLAYERS // len(members)):
                players.append(stack.enter_context(closing(code.player(groups, group, stage, game))))
                names.append(f"{member.path}@step:{stage.counters.get('steps', 0)}")
                times.append(cpu_seconds)
            runs[member.path] = range(start, len(players))
        players += stack.enter_context(open_players(baselines, game))
        names += baselines
        seconds = np.array(times)

        rng = np.random.default_rng(seed)
        meetings = _meetings(list(runs.values()), seconds, range(len(seconds), len(names)), rng)
        seats = game.num_players
        rounds = -(-games // seats)
        tables = [tuple(islice(cycle(pair), seats)) for pair in meetings]
        matchups = matchups_of(tables, rounds, openings.choose(game, None, rounds * len(tables), rng), rng)
        tally = Tally(names, players)
        while batch := list(islice(matchups, _BATCH)):
            for matchup, played in zip(batch, play_batch(players, batch, rng), strict=True):
                tally.add(matchup, *played)

    numbers = {name: names.index(name) for name in baselines}
    return Ratings(game, len(tally.records), tally.fit(np.array(meetings)), seconds, runs, numbers)
