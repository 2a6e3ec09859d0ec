"""The `gamesenv solve` command, which solves a position exactly."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cache
from itertools import count
from typing import Annotated

import typer

import gamesenv
from gamesenv import GamesenvError
from gamesenv.search.exact.solver import GIGABYTES, SECONDS, Report
from gamesenv_train.cli.arguments import GameName, Json, Options, Seed, load_game
from gamesenv_train.cli.output import print_json, print_line, progress_bar

_REPORTS_BEFORE_THE_BAR = 10


@contextmanager
def _bar_once_it_takes_long() -> Iterator[Report]:
    """Yield a progress callback that shows a bar only after several calls, so that a quick solve shows none."""
    reports = count(1)
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar("Solving")))

        def report(share: float, remark: str) -> None:
            if next(reports) > _REPORTS_BEFORE_THE_BAR:
                bar()(share, remark)

        yield report
        if next(reports) > _REPORTS_BEFORE_THE_BAR + 1:
            bar()(1.0, "Solved")


def solve(
    name: GameName,
    moves: Annotated[str | None, typer.Option(help="A record that leads to the position.")] = None,
    position: Annotated[str | None, typer.Option(help="The position as text.")] = None,
    seconds: Annotated[float, typer.Option(help="The time limit.")] = SECONDS,
    gigabytes: Annotated[float, typer.Option(help="The memory limit.")] = GIGABYTES,
    options: Options = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find the exact value and the best moves of a position; by default the start."""
    game = load_game(name, options)
    if moves is not None and position is not None:
        raise GamesenvError("Give --moves or --position, not both.")
    state = game.replay(moves or "", seed) if position is None else game.position(position, seed)
    with _bar_once_it_takes_long() as progress:
        solution = gamesenv.solve(state, seconds=seconds, gigabytes=gigabytes, progress=progress)
    if as_json:
        print_json({"game": str(game), "position": state.text(), "mover": state.mover, **asdict(solution)})
        return
    print_line(f"{state}\n")
    print_line(f"Value for {game.seat_names[state.mover]}: {solution.value:+.4g}")
    if solution.score is not None:
        print_line(f"Score: {solution.score:+g}")
    if solution.plies:
        print_line(f"Plies to the end: {solution.plies}")
    if solution.best_moves:
        labels = (f"{game.move_label(state, move)} ({move})" for move in solution.best_moves)
        print_line(f"Best moves: {', '.join(labels) if game.reads_labels else ' '.join(solution.best_moves)}")
    if game.num_players > 2 and not state.done:
        for seat, value in zip(game.seat_names, solution.seat_values, strict=True):
            print_line(f"With all the others against it, {seat} can make sure of {value:+.4g}.")
