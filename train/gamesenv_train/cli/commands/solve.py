"""The `gamesenv solve` command, which solves a position exactly."""

import sys
from contextlib import ExitStack
from dataclasses import asdict
from typing import Annotated

import typer

import gamesenv
from gamesenv import GamesenvError, State
from gamesenv.players.chances import stakes_of
from gamesenv.search.exact.solutions import Solution
from gamesenv.search.exact.solver import GIGABYTES, SECONDS, Report
from gamesenv_train.cli.arguments import GameName, Json, Options, Seed, load_game
from gamesenv_train.cli.output import print_json, print_line, progress_bar

_REPORTS_BEFORE_THE_BAR = 10


class _Display(ExitStack):
    """What the command shows while the solver runs: the value once it is proved, and a bar if the work takes long."""

    def __init__(self, state: State, as_json: bool) -> None:
        super().__init__()
        self._state = state
        self._as_json = as_json
        self._reports = 0
        self._title = "Solving"
        self._share = self._share_before = 0.0
        """The share of the whole work that is done, and the share that was done when the current bar began."""
        self._bar: Report | None = None
        self._news: str | None = None
        """A line for standard error, which is printed only if the search for the other best moves takes a while."""

    def show_progress(self, share: float, remark: str) -> None:
        self._reports += 1
        self._share = share
        if self._news:
            print(self._news, file=sys.stderr, flush=True)
            self._news = None
        if self._reports > _REPORTS_BEFORE_THE_BAR:
            self._bar = self._bar or self.enter_context(progress_bar(self._title))
            self._bar((share - self._share_before) / max(1 - self._share_before, 1e-9), remark)

    def finish(self) -> None:
        if self._bar:
            self._bar(1.0, "Solved")

    def show_value(self, solution: Solution) -> None:
        """Print the value. With `--json`, it goes to standard error, so that the output stays one JSON object."""
        self.finish()
        self.close()  # On a terminal, a running bar would send standard output to standard error.
        self._bar, self._title, self._share_before, self._reports = None, "Other moves", self._share, 0
        lines = _value_lines(self._state, solution)
        news = f"A best move is {_named(self._state, solution.best_moves)}. Looking for others."
        self._news = ". ".join([*lines, news]) if self._as_json else news
        if not self._as_json:
            print_line("\n".join([f"{self._state}\n", *lines]))


def _meaning(state: State, solution: Solution) -> str:
    """Return words in brackets that explain the value, or "" if it is not simply a win, a draw or a loss."""
    if state.has_secret:
        return " (the average result over the game's luck)"
    stakes = stakes_of(state.game) if state.game.num_players == 2 else None
    if not (result := stakes and stakes.result(solution.value)):
        return ""
    delay = ", so the best moves only delay it" if solution.plies and solution.value < 0 else ""
    return f" ({result} with perfect play{delay})"


def _value_lines(state: State, solution: Solution) -> list[str]:
    lines = [f"Value for {state.game.seat_names[state.mover]}: {solution.value:+.4g}{_meaning(state, solution)}"]
    if solution.score is not None:
        lines.append(f"Score: {solution.score:+g}")
    if solution.plies:
        lines.append(f"Plies to the end: {solution.plies}")
    return lines


def _named(state: State, moves: list[str]) -> str:
    game = state.game
    if game.reads_labels:
        return ", ".join(f"{game.move_label(state, move)} ({move})" for move in moves)
    return " ".join(moves)


def solve(
    name: GameName,
    moves: Annotated[str | None, typer.Option(help="A record that leads to the position.")] = None,
    position: Annotated[str | None, typer.Option(help="The position as text.")] = None,
    guide: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="A run folder or pretrained, to order the moves. The result stays exact."),
    ] = None,
    one_move: Annotated[bool, typer.Option("--one-move", help="Stop at the value and one best move.")] = False,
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
    with _Display(state, as_json) as display:
        solution = gamesenv.solve(
            state,
            guide=guide,
            seconds=seconds,
            gigabytes=gigabytes,
            progress=display.show_progress,
            on_value=display.show_value,
            all_moves=not one_move,
        )
        display.finish()
    if as_json:
        print_json({"game": str(game), "position": state.text(), "mover": state.mover, **asdict(solution)})
        return
    if solution.best_moves:
        heading = "A best move" if one_move else "The best move" if len(solution.best_moves) == 1 else "Best moves"
        print_line(f"{heading}: {_named(state, solution.best_moves)}")
    if game.num_players > 2 and not state.done:
        for seat, value in zip(game.seat_names, solution.seat_values, strict=True):
            print_line(f"With all the others against it, {seat} can make sure of {value:+.4g}.")
