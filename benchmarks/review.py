"""Check the browser app's review against the solver, and measure its time and its memory.

python benchmarks/review.py tournament FILE [GAMES]    Time the reviews of the first 100 Othello games of FILE.
python benchmarks/review.py losses [GAMES]             Check the deciding moves of 100 losses in each of three games.
python benchmarks/review.py load [REVIEWS]             Ask one server for 200 reviews of long games, eight at a time.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice

import httpx
import numpy as np
from common.tiny import pick

import gamesenv
from gamesenv.core.game.game import replay_states
from gamesenv.core.game.random_games import random_plies
from gamesenv.play.web import reviewing
from gamesenv.play.web.player_catalog import adviser
from gamesenv.players import review
from gamesenv.players.base import ask
from gamesenv.search.exact.solver import Solver

LAST_MOVES = pick(18, 4)
PATIENCE = 60
"""The time limit for each position, in seconds, of the solver that checks the marks."""
SOLVED_GAMES = [pick("Quoridor-5x5", "Quoridor-3x3"), "Reversi-4x4", "Tricolore-5x5"]
CHANGED_OPTIONS = [
    ("Counting-30", {"target": range(200, 1001), "max_take": range(2, 6), "players": range(2, 5)}),
    ("Quoridor-9x9", {"width": range(5, 10, 2), "height": range(6, 10), "walls": range(3, 11)}),
    ("Stones-21", {"target": range(200, 1001), "max_take": range(2, 6), "players": range(2, 5)}),
    ("Quoridor-9x9", {"players": [4], "walls": range(1, 6)}),
    ("Tricolore-6x6", {"backs": ["hidden", "open"]}),
]
"""The games of the load test, each with the values from which its options are drawn."""
TABS = 8


def tournament(path: str, games: str = "100") -> None:
    reviewing.SOLVER_SECONDS = pick(reviewing.SOLVER_SECONDS, 0.3)
    reviewing.AGENT_SECONDS = pick(reviewing.AGENT_SECONDS, 0.2)
    game = gamesenv.load("Reversi-8x8")
    name, agent = adviser(game)
    agent.warm_up()
    solver = Solver(game, PATIENCE)
    first_marks, totals, reaches = [], [], []
    wrong = unchecked = 0
    for entry in islice(gamesenv.read_records(path, game), pick(int(games), 1)):
        # The check comes first, because it also compiles the solver.
        exact = review.by_solver(entry.states, solver, LAST_MOVES)
        started = time.perf_counter()
        running = reviewing.RunningReview(entry.states, agent, name, [])
        first_mark = None
        while not (result := running.advance())["done"]:
            if result["mistakes"] and first_mark is None:
                first_mark = time.perf_counter() - started
        totals.append(time.perf_counter() - started)
        first_marks.append(first_mark or totals[-1])
        reaches.append(result["solved"])

        checked = review.last_moves(entry.states, exact.judged) if exact.judged else []
        marks = {mark["ply"]: mark["better"] for mark in result["mistakes"] if mark["ply"] - 1 in checked}
        wrong += marks != {mistake.ply: mistake.better for mistake in exact.mistakes}
        unchecked += exact.out_of_reach
        print(f"line {entry.line}: {first_marks[-1]:.2f} s, {totals[-1]:.1f} s, {reaches[-1]} moves", flush=True)
    print(f"{wrong} of {len(totals)} games differ from the solver in their last {LAST_MOVES} moves.")
    print(f"{unchecked} of those moves could not be checked. The review's solver judged at least {min(reaches)}.")
    print(f"The first mark took up to {max(first_marks):.1f} s, and a whole review up to {max(totals):.1f} s.")


def seeded_losses(game: gamesenv.Game) -> Iterator[tuple[int, list[gamesenv.State]]]:
    """Yield the seat of a weak player and the states of a game that it lost, for one seed after another."""
    weak = [gamesenv.player(spec, game) for spec in ("random", "level:1", "level:3")]
    strong = gamesenv.player("level:5", game)
    for seed in count():
        rng = np.random.default_rng(seed)
        seat = seed % 2
        states = replay_states(game, "", game.draw_secret(seed))
        while not (state := states[-1]).done:
            states.append(state.play(ask(weak[seed % 3] if state.mover == seat else strong, [state], rng)[0]))
        if state.returns[seat] < 0:
            yield seat, states


def losses(games: str = "100") -> None:
    for game in map(gamesenv.load, SOLVED_GAMES):
        name, agent = adviser(game)
        solver = Solver(game)
        solver.solve(game.new(0))  # The tables of the start cover every later position.
        leads = []
        confirmed = 0
        for seat, states in islice(seeded_losses(game), pick(int(games), 2)):
            running = reviewing.RunningReview(states, agent, name, [seat])
            while not (result := running.advance())["done"]:
                pass
            leads.append(result["lead"])
            if named := re.match(r"Move (\d+) .*decided the game", result["lead"]):
                before, after = states[int(named[1]) - 1].public(), states[int(named[1])]
                outcomes = [solver.solve(each).seat_values[seat] for _, each in before.chances(after.history[-1])]
                confirmed += before.mover == seat and solver.solve(before).value >= 0 and max(outcomes) == -1
        decided, luck, start = (
            sum(bool(re.match(words, lead)) for lead in leads)
            for words in ("Move .*decided", "Luck decided", ".* from the start")
        )
        print(
            f"{game}, {len(leads)} losses: the solver confirms {confirmed} of {decided} deciding moves. "
            f"{luck} were down to luck, and {start} were lost from the start.",
            flush=True,
        )


def review_a_long_game(address: str, seed: int) -> int:
    """Have the server review a random game with random options, as a page does, and return its number of moves."""
    rng = np.random.default_rng(seed)
    name, allowed = CHANGED_OPTIONS[seed % len(CHANGED_OPTIONS)]
    options = {option: values[rng.integers(len(values))] for option, values in allowed.items()}
    *_, last = islice(random_plies(gamesenv.load(name, **options).new(seed), rng), pick(None, 1))
    with httpx.Client(base_url=address, timeout=600) as client:
        body = {"game": name, "options": options, "seats": ["person"] * last.after.game.num_players}
        table = client.post("tables", json=body | {"record": " ".join(last.after.history)}).raise_for_status().json()
        while not (result := client.post(f"tables/{table['id']}/review").raise_for_status().json())["done"]:
            pass
    if result["judged"] != result["total"]:
        sys.exit(f"The review with seed {seed} judged only {result['judged']} of {result['total']} moves.")
    return len(last.after.history)


def load(reviews: str = "200") -> None:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as runs:
        command = [sys.executable, "-u", "-m", "gamesenv_train", "serve", "--port", "0", "--runs", runs]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(TABS) as pool:
            address = re.search(r"http://\S+", server.stdout.readline())[0] + "api/"
            try:
                lengths = list(pool.map(partial(review_a_long_game, address), range(pick(int(reviews), 1))))
                stored = httpx.get(f"{address}tables", timeout=600).raise_for_status().json()
            finally:
                server.terminate()
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{len(lengths)} reviews of {min(lengths)} to {max(lengths)} moves in {time.perf_counter() - started:.0f} s.")
    print(f"The server still listed {len(stored)} games, and its memory peaked at {megabytes:,.0f} MB.")


if __name__ == "__main__":
    subcommand = {"tournament": tournament, "losses": losses, "load": load}.get("".join(sys.argv[1:2]))
    if subcommand is None:
        sys.exit(__doc__)
    subcommand(*sys.argv[2:])
