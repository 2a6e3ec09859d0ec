"""Turn a finished AlphaZero run into the `pretrained` player of its game, or measure that player for its card.

python -m benchmarks.learning.pretrain pack RUN "COMMAND" [RUN "COMMAND"...]
python -m benchmarks.learning.pretrain measure GAME [OPPONENT...]

`pack` takes the run folder and the command of each stage of training, in order. `measure` takes all of the game's usual
measures by default. An OPPONENT is a player spec, or "exploitability". Both rewrite the game's folder in
`gamesenv_agents/pretrained`, except in tiny mode.
"""

import csv
import json
import shutil
import sys
from pathlib import Path

import gamesenv
from benchmarks.common import scores
from benchmarks.common.tiny import left_out, output, pick
from gamesenv.search.exact.solver import is_small
from gamesenv_agents import pretrained
from gamesenv_agents.runs import folders

GAMES = pick(100, 2)
SIMULATIONS = pick(400, 8)
OPPONENTS = {
    "Reversi-6x6": ["mcts:10000"],
    "Reversi-8x8": ["mcts:10000", "gtp:gtp-rhino --level=3 --book=0"],
    "Quoridor-5x5": ["mcts:1000", "perfect"],
    "Quoridor-9x9": ["mcts:10000", "alphabeta:2"],
    "Quoridor-9x9-4p": ["alphabeta:2", "greedy"],
    "Counting-30-3p": ["random"],
}


def write_card(folder: Path, card: dict) -> None:
    (folder / folders.CARD).write_text(json.dumps(card, indent=2) + "\n")


def cpu_minutes(run: folders.Run) -> float:
    with (run.path / folders.METRICS).open() as file:
        return float(list(csv.DictReader(file))[-1]["time/cpu_seconds"]) / 60


def pack(paths: list[Path], commands: list[str]) -> None:
    """Store the last stage's weights as the pretrained player, with a new card that has no measures yet.

    If the first stage started from the shipped weights, the card keeps the stages that led to those.
    """
    stages = list(map(folders.read, paths))
    run = stages[-1]
    folder = output(pretrained.FOLDER / run.game().id)
    earlier = {"commands": [], "cpu_minutes": 0, "games": 0}
    if stages[0].config.training.get("init_from") == pretrained.NAME:
        earlier = json.loads((folder / folders.CARD).read_text())
    card = {
        "commands": earlier["commands"] + commands,
        "seed": run.config.training["seed"],
        "cpu_minutes": round(earlier["cpu_minutes"] + sum(map(cpu_minutes, stages)), 1),
        "games": earlier["games"] + sum(stage.counters["games"] for stage in stages),
    }
    if run.config.training.get("greedy_seats"):
        card["opponents"] = "itself, and in most seats `greedy`, with some moves at random or from the network"
    # The card names the stages, whose folders are not shipped.
    config = run.config.model_copy(update={"init_from": None, "training": run.config.training | {"init_from": None}})
    folders.create(folder, config, folders.compact(run.tensors), run.counters, overwrite=True)
    write_card(folder, card | {"strength": {}})
    print(f"Packed {card['games']:,} games and {card['cpu_minutes']} CPU minutes of training into {folder}")


def match(game: gamesenv.Game, opponent: str) -> dict:
    """Return the pretrained player's results, score and 95% interval in an arena match from balanced openings."""
    ours = f"pretrained@{SIMULATIONS}"
    others = [opponent.replace("gtp-rhino", rhino())] * (game.num_players - 1)
    # At a table of four, 100 games are 25 openings: too few to tell a good player from a fair one.
    standings = gamesenv.tournament([ours, *others], game, games=GAMES * (4 if game.num_players == 4 else 1)).standings
    (result,) = [standing for standing in standings if standing.player == ours]
    outcome = {"wins": result.wins, "draws": result.draws, "losses": result.losses}
    interval = [round(bound, 3) for bound in scores.interval(**outcome)]
    return outcome | {"score": round(scores.score(**outcome), 3), "interval": interval}


def against_perfect(game: gamesenv.Game) -> dict:
    """Return the pretrained player's score against perfect play from the start, in the seat that can force a win."""
    solution = gamesenv.solve(game.new())
    result = gamesenv.evaluate(f"pretrained@{SIMULATIONS}", game, "perfect", games=2 * GAMES)
    return {"games": GAMES, "score": round((1 + result.by_seat[solution.value < 0]) / 2, 3)}


def rhino() -> str:
    return shutil.which("gtp-rhino") or "/usr/games/gtp-rhino"


def measure(game: gamesenv.Game, opponents: list[str]) -> None:
    """Measure the pretrained player against each opponent, print the results, and write them to its card."""
    folder, exact = output(pretrained.FOLDER / game.id), game.num_players == 2 and is_small(game)
    for name in opponents or (["exploitability"] if exact else OPPONENTS.get(game.name, ["mcts:1000"])):
        if "gtp-rhino" in name and left_out("gtp-rhino", installed=Path(rhino()).exists()):
            continue
        if name == "exploitability":
            grades = {n: gamesenv.grade(f"pretrained@{n}", game, positions=1) for n in (0, 64, SIMULATIONS)}
            found = {f"@{n}": round(grade.exploitability, 4) for n, grade in grades.items()}
        else:
            found = against_perfect(game) if name == "perfect" else match(game, name)
        print(game, name, found, flush=True)
        card = json.loads((folder / folders.CARD).read_text())
        write_card(folder, card | {"strength": card["strength"] | {name: found}})


if __name__ == "__main__":
    if sys.argv[1:2] == ["pack"]:
        pack(list(map(Path, sys.argv[2::2])), sys.argv[3::2])
    elif sys.argv[1:2] == ["measure"]:
        measure(gamesenv.load(sys.argv[2]), sys.argv[3:])
    else:
        sys.exit(__doc__)
