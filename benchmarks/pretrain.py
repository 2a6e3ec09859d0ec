"""Turns a finished AlphaZero run into the `pretrained` player of its game, and measures what is shipped for its card.

python benchmarks/pretrain.py pack RUN CPU_MINUTES "COMMAND"...    with the commands that trained it, in order
python benchmarks/pretrain.py measure GAME [OPPONENT...]           by default, all of that game's measures
"""

import json
import shutil
import sys
from pathlib import Path

import scores

import gamesenv
from gamesenv.search.solver import is_small
from gamesenv_agents import pretrained
from gamesenv_agents.runs import folders

GAMES = 100
SIMULATIONS = 400
OPPONENTS = {
    "Reversi-6x6": ["mcts:10000"],
    "Reversi-8x8": ["mcts:10000", "gtp:gtp-rhino --level=3 --book=0"],
    "Quoridor-5x5": ["mcts:1000", "perfect"],
    "Quoridor-9x9": ["mcts:10000", "alphabeta:2"],
    "Quoridor-9x9-4p": ["greedy"],
    "Counting-30-3p": ["random"],
}


def write_card(folder: Path, card: dict) -> None:
    (folder / folders.CARD).write_text(json.dumps(card, indent=2) + "\n")


def pack(path: Path, cpu_minutes: float, commands: list[str]) -> None:
    run = folders.read(path)
    folder = pretrained.FOLDER / run.game().id
    folders.create(folder, run.config, folders.compact(run.tensors), run.counters, overwrite=True)
    card = {"commands": commands, "seed": run.config.training["seed"], "cpu_minutes": cpu_minutes}
    if run.config.training.get("greedy_seats"):
        card["opponents"] = "itself, and `greedy` in most seats"
    write_card(folder, card | {"games": run.counters["games"], "strength": {}})


def match(game: gamesenv.Game, opponent: str) -> dict:
    """In the arena, from balanced openings."""
    ours = f"pretrained@{SIMULATIONS}"
    others = [opponent.replace("gtp-rhino", rhino())] * (game.num_players - 1)
    # At a table of four, 100 games are 25 openings: too few to tell a good player from a fair one.
    standings = gamesenv.tournament([ours, *others], game, games=GAMES * (4 if game.num_players == 4 else 1)).standings
    (result,) = [standing for standing in standings if standing.player == ours]
    outcome = {"wins": result.wins, "draws": result.draws, "losses": result.losses}
    interval = [round(bound, 3) for bound in scores.interval(**outcome)]
    return outcome | {"score": round(scores.score(**outcome), 3), "interval": interval}


def against_perfect(game: gamesenv.Game) -> dict:
    """From the start, in the seat that can force a win."""
    solution = gamesenv.solve(game.new())
    result = gamesenv.evaluate(f"pretrained@{SIMULATIONS}", game, "perfect", games=2 * GAMES)
    return {"games": GAMES, "score": round((1 + result.by_seat[solution.value < 0]) / 2, 3)}


def rhino() -> str:
    return shutil.which("gtp-rhino") or "/usr/games/gtp-rhino"


def measure(game: gamesenv.Game, opponents: list[str]) -> None:
    folder, exact = pretrained.FOLDER / game.id, game.num_players == 2 and is_small(game)
    for name in opponents or (["exploitability"] if exact else OPPONENTS.get(game.name, ["mcts:1000"])):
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
        pack(Path(sys.argv[2]), float(sys.argv[3]), sys.argv[4:])
    elif sys.argv[1:2] == ["measure"]:
        measure(gamesenv.load(sys.argv[2]), sys.argv[3:])
    else:
        sys.exit(__doc__)
