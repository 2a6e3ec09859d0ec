"""The `gamesenv arena` command, which plays a tournament and rates its players."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gamesenv.arena.tournament import Tournament, run_tournament
from gamesenv.core.seeding import make_rng
from gamesenv.core.system.file_locks import claimed
from gamesenv.core.system.files import write_atomically
from gamesenv_train.cli.arguments import PLAYER_HELP, GameName, Json, Networks, Options, Seed, load_game
from gamesenv_train.cli.output import print_json, print_line, print_table, progress_bar


def print_tournament(result: Tournament, pairings: bool = True) -> None:
    """Print the standings and remarks of a tournament and, if `pairings` is true, the results of each pair."""
    print_table(*result.table())
    if pairings and len(result.pairings) > 1:
        print_line()
        print_table(
            ["Player", "Opponent", "Ahead", "Drawn", "Behind"],
            [(pair.player, pair.opponent, pair.wins, pair.draws, pair.losses) for pair in result.pairings],
            left=(0, 1),
        )
    print_line(f"\n{result.summary()}")
    if test := result.sequential_test:
        verdict = f"chose {test.stronger}" if test.stronger else "has not decided. Give it more --games"
        print_line(f"The sequential test, for a lead of {test.elo:g} Elo, {verdict}.")
    for standing in result.standings:
        if standing.illegal_moves:
            print_line(f"{standing.player} lost {standing.illegal_moves} by an illegal action.")


def arena(
    name: GameName,
    players: Annotated[list[str], typer.Argument(metavar="PLAYER", help=f"Two or more of: {PLAYER_HELP}")],
    games: Annotated[int, typer.Option(help="The number of games for each pair or group of players.")] = 100,
    opening_plies: Annotated[
        int | None, typer.Option(help="Start each game with this many random moves, not a balanced opening.")
    ] = None,
    sprt: Annotated[
        float | None,
        typer.Option(
            metavar="ELO", help="Stop once the stronger of two players is known. ELO is the smallest lead that matters."
        ),
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play the games on this Ray cluster.")] = None,
    records: Annotated[Path | None, typer.Option(help="A new file for the games, one on each line.")] = None,
    networks: Networks = None,
    options: Options = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Play a round-robin tournament, from every seat, and rate the players."""
    game = load_game(name, options)
    with ExitStack() as stack:
        if records:
            stack.enter_context(claimed(records, "--records"))
        referee = None
        if ray is not None:
            from gamesenv_train.cluster import connection, ray_arena

            referee = ray_arena.referee(cpus=stack.enter_context(connection.connect(ray)))
        with progress_bar("Playing") as display:

            def show(played: int, total: int) -> None:
                display(played / total, f"{played:,} of {total:,} games")

            result = run_tournament(players, game, games, opening_plies, sprt, make_rng(seed), show, referee)
        try:
            if records:
                write_atomically(records, "".join(record + "\n" for record in result.records).encode())
        finally:
            if as_json:
                print_json({key: value for key, value in asdict(result).items() if key != "records"})
            else:
                print_tournament(result)
