"""`gamesenv arena`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import gamesenv
from gamesenv import GamesenvError
from gamesenv.arena.tournament import Tournament
from gamesenv_train.commands.arguments import PLAYER_HELP, GameName, Json, Options, Seed, load_game
from gamesenv_train.commands.output import print_json, print_line, print_table, progress_bar


def print_tournament(result: Tournament, pairings: bool = True) -> None:
    print_table(
        ["Player", "Wins", "Draws", "Losses", "Return", "Elo", "95% interval"],
        [
            (
                standing.player,
                standing.wins,
                standing.draws,
                standing.losses,
                f"{standing.mean_return:+.2f}",
                f"{standing.elo:+.0f}",
                f"{standing.elo_low:+.0f} to {standing.elo_high:+.0f}",
            )
            for standing in result.standings
        ],
    )
    if pairings and len(result.pairings) > 1:
        print_line()
        print_table(
            ["Player", "Opponent", "Ahead", "Drawn", "Behind"],
            [(pair.player, pair.opponent, pair.wins, pair.draws, pair.losses) for pair in result.pairings],
            left=(0, 1),
        )
    print_line(
        f"\n{result.games:,} games of {result.game}, {result.distinct_games:,} of them distinct, "
        f"from openings of {result.opening_plies} random plies."
    )
    for standing in result.standings:
        if standing.illegal_moves:
            print_line(f"{standing.player} lost {standing.illegal_moves} by an illegal action.")


def arena(
    name: GameName,
    players: Annotated[list[str], typer.Argument(metavar="PLAYER", help=f"Two or more of: {PLAYER_HELP}")],
    games: Annotated[int, typer.Option(help="Games for each pair, or each table, of players.")] = 100,
    opening_plies: Annotated[int | None, typer.Option(help="Random first moves. 2 to 6 by default.")] = None,
    records: Annotated[Path | None, typer.Option(help="A new file for the games, one a line.")] = None,
    options: Options = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Play all against all, from every seat, and rate the players."""
    game = load_game(name, options)
    if records:
        if records.exists():
            raise GamesenvError(f"{records} exists. Give --records the name of a new file.")
        records.parent.mkdir(parents=True, exist_ok=True)
        records.touch()  # Find out now, not after the games, if it cannot be written.
        records.unlink()
    with progress_bar("Playing") as display:
        result = gamesenv.tournament(
            players,
            game,
            games=games,
            opening_plies=opening_plies,
            seed=seed,
            progress=lambda played, total: display(played / total, f"{played:,} of {total:,} games"),
        )
    if as_json:
        print_json({key: value for key, value in asdict(result).items() if key != "records"})
    else:
        print_tournament(result)
    if records:
        with records.open("x", encoding="utf-8") as file:
            file.writelines(record + "\n" for record in result.records)
