"""The `gamesenv analyze` command, which finds the mistakes in recorded games."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv.core.system.file_locks import claimed
from gamesenv.core.system.files import write_atomically
from gamesenv.players import review
from gamesenv.players.review import Review
from gamesenv.records import reader
from gamesenv.records.entries import Entry, Skipped
from gamesenv.search.exact.solver import Solver
from gamesenv_train.cli.arguments import (
    PLAYER_HELP,
    Column,
    Encoding,
    GameName,
    Json,
    Networks,
    Options,
    Seed,
    load_game,
)
from gamesenv_train.cli.output import print_error, print_json_with_list, print_line
from gamesenv_train.cli.pipes import nobody_reads
from gamesenv_train.reports import animation

MOST_GIFS = 1000
_MOST_SKIPPED_SHOWN = 10

Judge = Callable[[Entry], Review]
"""A function that reviews one recorded game."""


def _moves(count: int) -> str:
    return "1 move" if count == 1 else f"{count:,} moves"


def _print(number: int, entry: Entry, verdict: Review) -> None:
    end = entry.states[-1]
    counted = f"Mistakes: {len(verdict.mistakes)} in {_moves(verdict.judged)}"
    print_line(f"Game {number}, line {entry.line}: {end.status()}. {counted}.")
    if seats := [f"{side} is {name}." for side, name in zip(end.game.seat_names, entry.names, strict=True) if name]:
        print_line(f"  {' '.join(seats)}")
    if entry.opening_plies:
        print_line(f"  The arena's random opening of {_moves(entry.opening_plies)} is not judged.")
    if verdict.out_of_reach:
        print_line(f"  The solver could not judge {_moves(verdict.out_of_reach)} earlier in the game.")
    for mistake in verdict.mistakes:
        side = end.game.seat_names[mistake.seat]
        better = " ".join(mistake.better[:6])
        print_line(f"  {mistake.ply:3}. {side}'s {mistake.move} {mistake.cost(end.game)}. Better: {better}")


def _print_skipped(file: Path, skipped: list[Skipped]) -> None:
    """Name the lines that belong to no record. Titles come first, because a title may be a mistyped record."""
    shown = sorted(skipped, key=lambda each: each.kind != "title")[:_MOST_SKIPPED_SHOWN]
    for each in sorted(shown):
        print_error(f"{file}, line {each.line}: skipped the {each.kind} {short_repr(each.text)}.")
    if len(skipped) > len(shown):
        print_error(f"{file}: {len(skipped) - len(shown):,} more lines were skipped. --json lists them all.")


def _gif_paths(gif: Path, entries: Iterator[Entry]) -> list[Path]:
    """Return a path for each record's GIF, numbered if there are several. Existing files are refused."""
    count = sum(1 for _ in islice(entries, MOST_GIFS + 1))
    if gif.suffix.lower() != ".gif":
        raise GamesenvError(f"--gif takes a name that ends in .gif, got {gif}.")
    if count > MOST_GIFS:
        raise GamesenvError(f"--gif takes a file of up to {MOST_GIFS:,} games, and this one has more.")
    paths = [gif] if count == 1 else [gif.with_stem(f"{gif.stem}-{number}") for number in range(1, count + 1)]
    for path in paths:
        if path.exists():
            raise GamesenvError(f"{path} exists. Give --gif the name of a new file.")
    return paths


def _judge(game: Game, player: str | None, last: int | None, seconds: float, threshold: float, seed: int) -> Judge:
    if player is None:
        solver = Solver(game, seconds)
        return lambda entry: review.by_solver(entry.states, solver, last, entry.opening_plies)
    if not 0 <= threshold <= 2:
        raise GamesenvError(f"--threshold must be from 0 to 2, got {threshold}.")
    judge = gamesenv.player(player, game, seed)
    return lambda entry: review.by_player(entry.states, judge, last, threshold, entry.opening_plies)


def _reviews(
    file: Path, entries: Iterator[Entry], judge: Judge, gifs: list[Path], errors: list[dict[str, Any]]
) -> Iterator[tuple[int, Entry, Review]]:
    """Yield each record's number, entry and review, and write its GIF if `gifs` are given.

    A record that cannot be read is reported on standard error and appended to `errors`.
    """
    for number, entry in enumerate(entries, start=1):
        if nobody_reads() and not gifs:
            return
        if entry.error:
            errors.append({"game": number, "line": entry.line, "error": entry.error})
            print_error(f"{file}, line {entry.line}: {entry.error}")
            continue
        verdict = judge(entry)
        if gifs:
            remarks = {mistake.ply: f"Better: {mistake.better[0]}" for mistake in verdict.mistakes}
            with claimed(gifs[number - 1], "--gif"):
                write_atomically(gifs[number - 1], animation.gif(entry.states, remarks))
        yield number, entry, verdict


def _as_json(number: int, entry: Entry, verdict: Review) -> dict[str, Any]:
    end = entry.states[-1]
    return {"game": number, "line": entry.line, "moves": end.history, "status": end.status(), **asdict(verdict)}


def analyze(
    name: GameName,
    file: Annotated[Path, typer.Argument(help="One or many records: plain moves, PGN, GGF, SGF, WTHOR or a table.")],
    player: Annotated[
        str | None, typer.Option(help=f"Judge by this agent instead of the solver: {PLAYER_HELP}")
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(min=1, help="Judge only this many final moves. By default the solver goes as far as it can."),
    ] = None,
    seconds: Annotated[float, typer.Option(help="The solver's time for one position.")] = review.SOLVER_SECONDS,
    threshold: Annotated[
        float, typer.Option(help="The smallest drop in the agent's value that counts as a mistake.")
    ] = review.THRESHOLD,
    gif: Annotated[Path | None, typer.Option(help="A new GIF of the game; numbered if there are several.")] = None,
    encoding: Encoding = None,
    column: Column = None,
    networks: Networks = None,
    options: Options = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find the mistakes in recorded games. A bad record is reported, and the others are still analyzed."""
    game = load_game(name, options)
    content, _ = reader.content_of(file)
    entries = reader.read(game, content, file, encoding, column)
    if (first := next(entries, None)) is None:
        raise GamesenvError(f"{file} holds no record.")
    gifs = [] if gif is None else _gif_paths(gif, reader.read(game, content, file, encoding, column))
    errors: list[dict[str, Any]] = []
    reviews = _reviews(
        file, chain([first], entries), _judge(game, player, last, seconds, threshold, seed), gifs, errors
    )
    if as_json:
        heading = {"game": str(game), "judge": player or "solver"}
        after: dict[str, Any] = {"errors": errors}

        def games() -> Iterator[dict[str, Any]]:
            yield from (_as_json(*each) for each in reviews)
            after["skipped"] = [each._asdict() for each in entries.skipped]

        print_json_with_list(heading, "games", games(), after)
    else:
        totals = Counter[str]()
        for number, entry, verdict in reviews:
            _print(number, entry, verdict)
            totals.update(games=1, mistakes=len(verdict.mistakes), moves=verdict.judged)
        if totals["games"] > 1:
            print_line(f"\n{totals['games']:,} games. Mistakes: {totals['mistakes']:,} in {_moves(totals['moves'])}.")
    _print_skipped(file, entries.skipped)
    if errors:
        raise typer.Exit(2)
