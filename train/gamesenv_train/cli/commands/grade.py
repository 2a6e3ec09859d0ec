"""The `gamesenv grade` command, which compares a player with perfect play."""

from dataclasses import asdict
from typing import Annotated

import typer

import gamesenv
from gamesenv import Game
from gamesenv.arena.grading import Line
from gamesenv_train.cli.arguments import PLAYER_HELP, GameName, Json, Networks, Options, Seed, load_game
from gamesenv_train.cli.output import print_json, print_line, print_table


def _describe(line: Line, game: Game, lost_anyway: bool) -> str:
    """Return text that shows a game in which the player is exploited, and says how that game ends."""
    what = "loses" if line.is_loss else f"gets only {line.result:+.4g}" if line.result else "only draws"
    sentences = [f"Here is a game that the player {what} as {game.seat_names[line.seat]}."]
    if line.random_plies:
        sentences.append(f"Its first {line.random_plies} moves lead to one of the test positions.")
    elif lost_anyway:
        sentences.append("A perfect player would do no better on that side.")
    ending = "" if game.public.replay(line.record).done else "\nThe player then chooses an illegal action."
    return f"{' '.join(sentences)}\n{line.record}{ending}"


def grade(
    name: GameName,
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    positions: Annotated[
        int | None,
        typer.Option(
            help="The number of positions on which to test the player's moves. "
            "Default: all of a small game, or 100 to 1000 endgames of a large one."
        ),
    ] = None,
    networks: Networks = None,
    options: Options = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure a player's distance from perfect play."""
    game = load_game(name, options)
    result = gamesenv.grade(player, game, positions=positions, seed=seed)
    if as_json:
        print_json({"game": str(game), "player": player, **asdict(result)})
        return
    if result.worst_case and result.game_value:
        rows = zip(game.seat_names, result.worst_case, result.game_value, strict=True)
        print_table(
            ["Seat", "Worst case", "Perfect play"],
            [(f"{seat} {name}", f"{worst:+.4f}", f"{ideal:+.4f}") for seat, (name, worst, ideal) in enumerate(rows)],
        )
        print_line(f"\nExploitability: {result.exploitability:.4f} (0 is the best)")
        if result.draws > 1:
            print_line(
                f"These are estimates, because the player's moves vary. It was asked {result.draws:,} times "
                "in each position."
            )
    else:
        print_line(f"{game} is too large for an exact worst case.")
    if result.optimal_share is not None:
        which = f"a sample of {result.positions:,}" if result.sampled else f"all {result.positions:,}"
        print_line(f"Optimal moves:  {result.optimal_share_text()}")
        print_line(f"The player was tested on {which} positions that have both a right and a wrong move.")
    if result.look_ahead is not None:
        print_line(result.sample_text())
    if result.illegal_moves:
        print_line(f"Illegal actions, each counted as a loss: in {result.illegal_moves:,} positions")
    if result.line:
        print_line("\n" + _describe(result.line, game, lost_anyway=result.exploitability == 0))
