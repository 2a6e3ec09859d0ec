"""The `gamesenv list` command, which lists the registered games."""

import gamesenv
from gamesenv_train.cli.arguments import Json
from gamesenv_train.cli.output import print_json, print_table


def list_games(as_json: Json = False) -> None:
    """List the games, with their sizes and options."""
    games = [gamesenv.load(name) for name in gamesenv.names()]
    if as_json:
        print_json(
            [
                {
                    "name": game.name,
                    "id": game.id,
                    "players": game.num_players,
                    "observation": game.observation_shape,
                    "actions": game.num_actions,
                    "options": dict(game.options),
                }
                for game in games
            ]
        )
        return
    print_table(
        ["Id", "Players", "Observation", "Actions", "Options"],
        [
            (
                game.id,
                game.num_players,
                "x".join(map(str, game.observation_shape)),
                game.num_actions,
                " ".join(game.options),
            )
            for game in games
        ],
        left=(0, 4),
    )
