"""Evaluation keeps to its share of a run's time. The clock is a fake that only the games advance."""

import math
import time

import numpy as np
import pytest

import gamesenv
import gamesenv_train
from gamesenv.core.system import deadlines, notices, workers
from gamesenv.core.system.deadlines import TimeIsUp, check_time_limit, time_limit
from gamesenv_agents.common import progress
from gamesenv_train.reports import estimates, groups
from gamesenv_train.training import final_evaluation, monitor, stopping, time_sharing
from gamesenv_train.training.time_sharing import Measurement, TimeSharer
from tests.toys import Moves


class FakeClock:
    now = 0.0

    def __call__(self):
        return self.now

    def spend(self, seconds):
        for _ in range(math.ceil(seconds * 100)):
            check_time_limit()
            self.now += 0.01


@pytest.fixture
def clock(monkeypatch):
    fake = FakeClock()
    for module in (deadlines, monitor, time_sharing):
        monkeypatch.setattr(module, "clock", fake)
    return fake


def costing(clock, seconds_each, full=24, unit=2):
    return Measurement(lambda size: clock.spend(size * seconds_each) or size, full, unit)


@pytest.mark.parametrize("seed", range(30))
def test_an_evaluation_never_overruns_and_is_whole_if_it_has_ample_time(seed, clock):
    rng = np.random.default_rng(seed)
    costs = np.sort(10 ** rng.uniform(-3, rng.uniform(-2, 2), rng.integers(1, 8)))
    measurements = {str(cost): costing(clock, cost) for cost in costs}
    sharer = TimeSharer("")
    for seconds in rng.uniform(0, 20, 4):
        started = clock.now
        results = sharer.measure(measurements, seconds)
        assert clock.now - started <= seconds + 0.02
        assert all(size == result and size % 2 == 0 for result, size in results.values())
        if 3 * 24 * costs.sum() + 1 < seconds:
            assert [size for _, size in results.values()] == [24] * len(costs)


def test_a_hopeless_measurement_does_not_crowd_out_the_others_and_is_not_tried_again_in_vain(clock, caplog):
    measurements = {"quick": costing(clock, 0.01), "hopeless": costing(clock, 1000), "slow": costing(clock, 0.2)}
    sharer = TimeSharer("Advice.")
    first = sharer.measure(measurements, 5)
    assert (list(first), first["quick"].size) == (["quick", "slow"], 24)
    assert 2 < first["slow"].size < 24
    started = clock.now
    assert sharer.measure(measurements, 14)["slow"].size == 24
    assert clock.now - started == pytest.approx(24 * 0.21, abs=0.05)
    assert len(caplog.messages) == 1
    assert caplog.messages[0].endswith("Fewer games: slow. Left out: hopeless. Advice.")


def test_a_time_limit_stops_worker_threads_and_gives_none_of_their_results():
    def until_stopped(_, stop):
        while not stop[0]:
            time.sleep(0.001)

    with pytest.raises(TimeIsUp), time_limit(0.01):
        workers.map_jobs(until_stopped, [1, 2])
    assert workers.map_jobs(lambda item, _: item, [1, 2]) == [1, 2]


def test_only_work_that_lasts_says_what_it_is(monkeypatch, caplog):
    with notices.announcing("quick work"):
        pass
    monkeypatch.setattr(notices, "SILENT_SECONDS", 0.01)
    with notices.announcing("long work"):
        for _ in range(5000):
            time.sleep(0 if caplog.messages else 0.01)
    assert caplog.messages == ["gamesenv: long work ..."]


def slow_game(clock, seconds_a_move):
    class Slow(Moves):
        perfect_information = True

        def play(self, position, action):
            clock.now += seconds_a_move
            return (*position, action)

        def returns(self, position):
            return None if len(position) < 20 else (1, -1) if position[-1] else (-1, 1)

    gamesenv.register("Slow", Slow)
    return gamesenv.load("Slow")


@pytest.mark.parametrize("minutes", [0.5, 5])
def test_the_rows_of_a_slow_game_keep_to_their_share(minutes, clock, tmp_path, monkeypatch):
    game = slow_game(clock, 0.02)
    monkeypatch.setattr(monitor, "can_be_graded", lambda game: False)
    run = progress.Progress("steps", None, minutes, clock=clock)
    plan = monitor.EvaluationPlan(opponents=("random", "mcts:1"))
    player = gamesenv.player("random", game)
    watching = monitor.Monitor(
        tmp_path, game, player, plan, run, 0, lambda: None, lambda _: None, stopping.StopRequest()
    )
    started = clock.now
    watching.start(0)
    assert clock.now - started < 30  # The openings need 1,200 moves once, and a whole first row would need over 500 s.
    started = clock.now
    while run.share < 1:
        clock.now += 1
        run.advance()
        watching.update(run.done)
    watching.finish(run.done)
    assert clock.now - started - run.done <= max(0.2 * 60 * minutes, 10) + 2
    assert 2 <= monitor.metrics.last(tmp_path)["games/return_vs_random"] < 200


def test_a_grade_that_would_overrun_is_stopped_and_the_run_reports_what_it_could_measure(clock, tmp_path, monkeypatch):
    game = slow_game(clock, 0.01)
    monkeypatch.setattr(monitor, "grade_if_small", lambda *_, **__: clock.spend(1e6))
    run = gamesenv_train.train("genetic", game, generations=1, population=4, games=1, out=tmp_path / "run")
    assert run.grade is None
    assert 2 <= run.against_random.games < final_evaluation.GAMES_WITH_SEARCH
    assert "grade/exploitability" not in run.metrics[0]

    (group,) = groups.read([run.path]).groups
    _, (_, lows, highs) = estimates.curve(group, "eval/return_vs_random", "steps")
    assert (highs - lows > 0.5).all()  # 200 games would give an interval under 0.3 wide.


def test_more_games_than_the_default_are_all_played(clock, tmp_path, monkeypatch):
    game = slow_game(clock, 1.0)
    monkeypatch.setattr(monitor, "can_be_graded", lambda game: False)
    run = gamesenv_train.train(
        "genetic", game, generations=1, population=4, games=1, eval_games=202, out=tmp_path / "r"
    )
    assert (run.against_random.games, run.against_greedy.games) == (202, 202)
    assert not any(name.startswith("games/") for row in run.metrics for name in row)
