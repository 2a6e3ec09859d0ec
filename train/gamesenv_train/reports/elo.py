"""Strength over training: the kept weights of several runs, and the baselines, in one tournament."""

from collections.abc import Sequence
from itertools import combinations, cycle, islice, pairwise
from typing import NamedTuple

import numpy as np

from gamesenv import Game, GamesenvError
from gamesenv.arena import openings
from gamesenv.arena.tally import Tally
from gamesenv.arena.tournament import matchups_of, play_batch
from gamesenv.core.rows import Floats
from gamesenv.core.trials import what_is_hidden
from gamesenv.players.specs import open_players
from gamesenv_agents.runs import folders, history
from gamesenv_train import metrics
from gamesenv_train.reports.groups import Group, Member

MOST_RUNS = 60
BASELINES = ("random", "greedy", "mcts:200")
_MOST_PLAYERS = 180
_RIVALS = 3
_FINAL_MEETINGS = 32
"""Of each run's final weights with those of other runs. The verdict rests on them."""
_BATCH = 4096
"""Games at a time. Each player then has enough of them to search in batches."""


class Stage(NamedTuple):
    """A run at one time."""

    spec: str
    cpu_seconds: float


class Curve(NamedTuple):
    cpu_seconds: Floats
    elo: Floats


class Ratings(NamedTuple):
    """`random` has 0."""

    game: Game
    curves: list[list[Curve]]
    """For each group, one for each of its runs."""
    baselines: dict[str, float]
    games: int


def _stages(member: Member, most: int) -> list[Stage]:
    """The latest ones. The last is the run as it is now."""
    steps = folders.read(member.path).counters.get("steps", 0)
    earlier = [snapshot.steps for snapshot in history.snapshots(member.path) if snapshot.steps < steps]
    stages = [
        Stage(f"{member.path}@step:{each}", folders.read_at(member.path, each).counters["cpu_seconds"])
        for each in earlier[1 - most :]
    ]
    last = member.rows[-1] if member.rows else {}
    return [*stages, Stage(f"{member.path}@step:{steps}", last.get(metrics.CPU_SECONDS, last.get("time/seconds", 0.0)))]


def _meetings(
    runs: Sequence[range], seconds: Floats, baselines: range, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Each run is a range of players. Players meet those that are likely to be about as strong."""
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


def rate(groups: Sequence[Group], games: int, seed: int) -> Ratings:
    """The groups are of one game with the same options. `games` is for each meeting of two players."""
    members = [member for group in groups for member in group.members]
    if len(members) > MOST_RUNS:
        raise GamesenvError(f"--elo rates up to {MOST_RUNS} runs of a game, got {len(members)}.")
    game = folders.read(members[0].path).game()
    stages = [_stages(member, _MOST_PLAYERS // len(members)) for member in members]
    runs = [range(start, end) for start, end in pairwise(np.cumsum([0, *map(len, stages)]).tolist())]
    seconds = np.array([stage.cpu_seconds for run in stages for stage in run])
    baselines = BASELINES[:1] if what_is_hidden(game) else BASELINES
    specs = [*(stage.spec for run in stages for stage in run), *baselines]

    rng = np.random.default_rng(seed)
    meetings = _meetings(runs, seconds, range(len(seconds), len(specs)), rng)
    seats = game.num_players
    rounds = -(-games // seats)
    tables = [tuple(islice(cycle(pair), seats)) for pair in meetings]
    matchups = matchups_of(tables, rounds, openings.choose(game, None, rounds * len(tables), rng), rng)
    with open_players(specs, game) as players:
        tally = Tally(specs, players)
        while batch := list(islice(matchups, _BATCH)):
            for matchup, played in zip(batch, play_batch(players, batch, rng), strict=True):
                tally.add(matchup, *played)

    by_spec = {standing.player: standing.elo for standing in tally.standings(met=np.array(meetings))}
    elo = np.array([by_spec[spec] - by_spec["random"] for spec in specs])
    curves = (Curve(seconds[run], elo[run]) for run in runs)
    by_group = [list(islice(curves, len(group.members))) for group in groups]
    return Ratings(game, by_group, dict(zip(baselines, elo[len(seconds) :].tolist(), strict=True)), len(tally.records))
