"""Stops and interrupts each search and solver at seeded random moments, and then uses it again.

`test_interruptions.py` runs this in a process of its own, with Numba's bounds checks on.
"""

import faulthandler
import itertools
import random
import signal
import sys
import threading
import time
from contextlib import suppress

import numpy as np

import gamesenv
from gamesenv.core.system import workers
from gamesenv.players.perfect import PerfectPlayer
from gamesenv.search.exact.solver import Solver
from tests.examples import connect_four, family
from tests.support import FEINSTEIN, random_game

ROUNDS = 30
rng = random.Random(0)


def by_timer(work):
    """A real signal, at a moment from 10 microseconds to 30 milliseconds."""
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 10 ** rng.uniform(-5, -1.5))
        work()
        # On a busy machine, a signal that has already been sent may arrive after the timer is cancelled.
        signal.signal(signal.SIGALRM, lambda number, frame: None)
        signal.setitimer(signal.ITIMER_REAL, 0)


def by_counting(work):
    """An exception at one of the points where Python runs signal handlers: a function's start, or a C call's end."""
    points = itertools.count(-int(2 ** rng.uniform(0, 11)))

    def profile(frame, event, argument):
        if event in ("call", "c_return") and next(points) == 0:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        work()
        sys.setprofile(None)
    except KeyboardInterrupt as error:
        sys.last_value = error  # A notebook keeps the traceback, and with it every frame and generator.


def assert_no_thread_is_left():
    deadline = time.perf_counter() + 20
    while any(thread.name == "gamesenv" for thread in threading.enumerate()):
        assert time.perf_counter() < deadline, "A thread is still running."
        time.sleep(0.001)


def check_player(player, game):
    states = [state for seed in range(3) for state in random_game(game, seed)[:-1]]
    player.warm_up()
    for _ in range(ROUNDS):
        state = rng.choice(states)
        for interrupt in (by_timer, by_counting):
            interrupt(lambda state=state: player.act(state))
            if rng.random() < 0.5:
                assert_no_thread_is_left()
            assert state.is_legal(player.act(state))
        with workers.stop_after(rng.choice([0, 1e-4, 1e-3])) as stop:
            stop[0] = rng.random() < 0.3
            assert state.is_legal(player.act_until(state, stop))
            opinion = player.opinions([state], stop)[0]
        assert abs(sum(opinion.by_action.values()) - 1) < 1e-3
        assert np.isfinite(opinion.seat_values or 0).all()
        if hasattr(player, "best_line"):
            for move in player.best_line(state):
                state = state.chances(move)[0][1]  # This raises if the line has an illegal move.
    assert_no_thread_is_left()


def check_solver(state):
    expected = Solver(state.game).solve(state)
    for _ in range(4):
        solver = Solver(state.game)
        for _ in range(ROUNDS // 6):
            by_timer(lambda solver=solver: solver.solve(state))
            by_counting(lambda solver=solver: solver.solve(state))
            with suppress(gamesenv.SolverLimitError):
                assert solver.solve(state, 10 ** rng.uniform(-5, -2)) == expected
        assert solver.solve(state) == expected
    assert_no_thread_is_left()


def no_idea(observations, masks):
    return np.zeros(masks.shape), np.zeros((len(masks), 2))


def players():
    gamesenv.register("Pig", family("pig.py", "Pig"), goal=20)
    for name, specs in {
        "Reversi-8x8": ["mcts:500", "alphabeta:4", "pretrained@50", "pretrained@200", "pretrained@5ms"],
        "Tricolore-5x5": ["mcts:500", "alphabeta:5", "pretrained@5ms"],
        "Quoridor-5x5": ["mcts:500", "pretrained@5ms"],
        "Quoridor-9x9-4p": ["pretrained@5ms"],
        "Pig": ["mcts:30", "alphabeta:2"],
    }.items():
        for spec in specs:
            yield gamesenv.player(spec, name, seed=0), gamesenv.load(name)
    for game in (connect_four(5, 4), gamesenv.load("Pig")):
        yield gamesenv.GuidedSearch(game, no_idea, 20), game
        yield gamesenv.GuidedSearch(game, no_idea, seconds=0.005), game
    yield PerfectPlayer(gamesenv.load("Reversi-4x4")), gamesenv.load("Reversi-4x4")


def positions():
    yield gamesenv.load("Reversi-6x6").replay(FEINSTEIN.split()[:12])  # Alpha-beta with scores, on several threads.
    yield connect_four(6, 4).replay([2, 3, 2, 3, 1, 1])  # Alpha-beta from the rules alone.
    yield gamesenv.load("Quoridor-5x5", walls=1).new()  # A tablebase.
    yield gamesenv.load("Quoridor-3x3", players=4, walls=0).new()  # A graph.
    yield gamesenv.load("Pig", goal=6).new()  # A graph with dice, in which play goes round in circles.


if __name__ == "__main__":
    faulthandler.enable()
    for player, game in players():
        faulthandler.dump_traceback_later(400, exit=True)
        check_player(player, game)
        print("player", flush=True)
    for position in positions():
        faulthandler.dump_traceback_later(400, exit=True)
        check_solver(position)
        print("solver", flush=True)
