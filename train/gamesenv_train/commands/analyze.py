"""`gamesenv analyze`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import gamesenv
from gamesenv import Game, GamesenvError, State
from gamesenv.arena import review
from gamesenv.arena.review import Mistake, Review
from gamesenv.records import reader
from gamesenv.search.solver import Solver, is_small
from gamesenv_train import animation, texts
from gamesenv_train.commands.arguments import PLAYER_HELP, GameName, Json, Options, Seed, load_game
from gamesenv_train.commands.output import print_error, print_json, print_line

MAX_FILE_BYTES = 50_000_000
MOST_GIFS = 1000
_LAST_PLIES = 12
_RESULTS = {1.0: "a win", 0.0: "a draw", -1.0: "a loss"}


def _cost(mistake: Mistake) -> str:
    before = mistake.value_before
    after = mistake.value_after
    costs = []
    if before is not None and after is not None and before != after:
        exact = before in _RESULTS and after in _RESULTS
        costs.append(
            f"turns {_RESULTS[before]} into {_RESULTS[after]}" if exact else f"goes from {before:+.2f} to {after:+.2f}"
        )
    if (mistake.score_lost or 0) > 0:
        costs.append(f"loses {mistake.score_lost:g} in score")
    return " and ".join(costs) or "is not its choice"


def _print(number: int, entry: reader.Entry, verdict: Review) -> None:
    end = entry.states[-1]
    unsolved = f"; {verdict.out_of_reach} earlier ones were beyond the solver's limits" if verdict.out_of_reach else ""
    counted = f"Mistakes: {len(verdict.mistakes)} in {verdict.judged} moves{unsolved}"
    print_line(f"Game {number}, line {entry.line}: {end.status()}. {counted}.")
    for mistake in verdict.mistakes:
        side = end.game.seat_names[mistake.seat]
        better = " ".join(mistake.better[:6])
        print_line(f"  {mistake.ply:3}. {side}'s {mistake.move} {_cost(mistake)}. Better: {better}")


def _gif_paths(gif: Path | None, count: int) -> list[Path]:
    if gif is None:
        return []
    if gif.suffix.lower() != ".gif" or count > MOST_GIFS:
        raise GamesenvError(
            f"--gif takes a name that ends in .gif, for up to {MOST_GIFS:,} games; got {gif} and {count:,}."
        )
    paths = [gif] if count == 1 else [gif.with_stem(f"{gif.stem}-{number}") for number in range(1, count + 1)]
    for path in paths:
        if path.exists():
            raise GamesenvError(f"{path} exists. Give --gif the name of a new file.")
    return paths


def _judge(
    game: Game, player: str | None, last: int | None, seconds: float, threshold: float, seed: int
) -> Callable[[Sequence[State]], Review]:
    if player is None:
        if last is None and not is_small(game):
            last = _LAST_PLIES
        return partial(review.by_solver, solver=Solver(game, seconds), last=last)
    if not 0 <= threshold <= 2:
        raise GamesenvError(f"--threshold must be from 0 to 2, got {threshold}.")
    return partial(review.by_player, player=gamesenv.player(player, game, seed), last=last, threshold=threshold)


def analyze(
    name: GameName,
    file: Annotated[Path, typer.Argument(help="One or many records: a game a line, PGN or GGF.")],
    player: Annotated[
        str | None, typer.Option(help=f"Judge by this agent instead of the solver: {PLAYER_HELP}")
    ] = None,
    last: Annotated[
        int | None, typer.Option(min=1, help="Only each game's last moves. 12 for the solver in a large game.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The solver's time for one position.")] = 1.0,
    threshold: Annotated[float, typer.Option(help="The least loss of an agent's value that is a mistake.")] = 0.3,
    gif: Annotated[Path | None, typer.Option(help="A new GIF of the game; numbered if there are several.")] = None,
    options: Options = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find the mistakes in recorded games. A bad record is reported, and the rest go on."""
    game = load_game(name, options)
    entries = reader.read(game, texts.decode(texts.read_limited(file, MAX_FILE_BYTES), file))
    if not entries:
        raise GamesenvError(f"{file} holds no record.")
    gifs = _gif_paths(gif, len(entries))
    judge = _judge(game, player, last, seconds, threshold, seed)
    games: list[dict[str, Any]] = []
    errors: list[dict[str, Any]] = []
    for number, entry in enumerate(entries, start=1):
        if entry.error:
            errors.append({"game": number, "line": entry.line, "error": entry.error})
            print_error(f"{file}, line {entry.line}: {entry.error}")
            continue
        verdict = judge(entry.states)
        end = entry.states[-1]
        games.append(
            {"game": number, "line": entry.line, "moves": end.history, "status": end.status(), **asdict(verdict)}
        )
        if not as_json:
            _print(number, entry, verdict)
        if gifs:
            path = gifs[number - 1]
            remarks = {mistake.ply: f"Better: {mistake.better[0]}" for mistake in verdict.mistakes}
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(animation.gif(entry.states, remarks))
    if as_json:
        print_json({"game": str(game), "judge": player or "solver", "games": games, "errors": errors})
    elif len(games) > 1:
        mistakes = sum(len(each["mistakes"]) for each in games)
        judged = sum(each["judged"] for each in games)
        print_line(f"\n{len(games):,} games: {mistakes:,} mistakes in {judged:,} moves.")
    if errors:
        raise typer.Exit(2)
