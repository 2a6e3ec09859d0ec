"""A report on runs: one page, with its charts and sample games as files beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

import gamesenv
from gamesenv import GamesenvError
from gamesenv.players.run_config import CONFIG
from gamesenv_agents import Genetic, runs
from gamesenv_agents.files import write_atomically
from gamesenv_train import animation, metrics
from gamesenv_train.reports import charts, page

PAGE = "report.html"
MOST_RUNS = 24
_REPORT_FILE = re.compile(r"report\.html|(learning|grades|training|genes-\d+)\.png|game-\d+\.gif")
_SECTIONS = {
    "learning": ("Learning curves", "Mean return from -1 to 1, without exploration.", ("eval/",)),
    "grades": ("Exact grades", "Against perfect play, by the solver.", ("grade/",)),
    "training": (
        "Inside training",
        "What each learner saw.",
        ("train/loss", "train/policy", "train/value", "rollout/ep_rew", "selfplay/", "promotion/return", "fitness/"),
    ),
}


def check_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise GamesenvError(f"{folder} is a file, so it is left alone. Choose another folder.")
    if not overwrite and any(_REPORT_FILE.fullmatch(path.name) for path in folder.glob("*")):
        raise GamesenvError(
            f"{folder} holds a report's files. Choose another folder, or replace them with --overwrite."
        )


def _run_folders(paths: Sequence[Path]) -> list[Path]:
    """A folder of runs stands for all of them."""
    folders = []
    for path in paths:
        inner = sorted(config.parent for config in path.glob(f"*/{CONFIG}"))
        folders += inner if inner and not (path / CONFIG).exists() else [path]
    folders = list(dict.fromkeys(folders))
    if len(folders) > MOST_RUNS:
        raise GamesenvError(f"A report takes up to {MOST_RUNS} runs, got {len(folders)}.")
    return folders


def _summary(number: int, run: runs.Run, rows: list[metrics.Row]) -> list[object]:
    last = rows[-1] if rows else {}
    steps = run.counters.get("steps")

    def cell(metric: str, form: str) -> str:
        return format(last[metric], form) if metric in last else "-"

    game = run.game() if run.config.game else "-"
    figures = (
        cell("eval/return_vs_random", "+.2f"),
        cell("grade/exploitability", ".3f"),
        cell("grade/optimal_share", ".1%"),
    )
    counted = f"{steps:,}" if isinstance(steps, int) else "-"
    return [number, run.path, run.config.agent, game, counted, cell("time/seconds", ",.0f"), *figures]


def _is_informative(row: metrics.Row, metric: str) -> bool:
    """Most games have no ply limit to be ended by."""
    return metric != "selfplay/ended_by_limit" or row[metric] > 0


def _sample_game(run: runs.Run, seed: int) -> tuple[bytes, str]:
    game = run.game()
    seating = [gamesenv.player(run.path, game), *[gamesenv.player("random", game)] * (game.num_players - 1)]
    states = animation.sample_game(game, seating, seed)
    return animation.gif(states), f"{run.path} as {game.seat_names[0]} against random. {states[-1].status()}."


def write(paths: Sequence[Path], folder: Path, seed: int) -> Path:
    """Returns the page. Nothing is written until all runs have been read and drawn."""
    loaded = [runs.read(path) for path in _run_folders(paths)]
    curves = [charts.Curve(str(run.path), metrics.read(run.path)) for run in loaded]
    header = ["", "Run", "Agent", "Game", "Steps", "Seconds", "Against random", "Exploitability", "Optimal moves"]
    summaries = (_summary(index + 1, run, curves[index].rows) for index, run in enumerate(loaded))
    parts = [page.heading("Runs", "As last measured."), page.table(header, summaries)]
    files: dict[str, bytes] = {}

    rows = [row for curve in curves for row in curve.rows]
    logged = sorted({metric for row in rows for metric in row if _is_informative(row, metric)})
    for name, (title, remark, prefixes) in _SECTIONS.items():
        chosen = [metric for metric in logged if metric.startswith(prefixes)]
        if chosen:
            chart = charts.curves(curves, chosen[:12])
            files[f"{name}.png"] = chart
            parts += [page.heading(title, remark), page.figure(chart, "png", title)]

    games = []
    for number, run in enumerate(loaded, start=1):
        if run.config.agent == "genetic":
            chart = charts.genes(Genetic.from_run(run))
            files[f"genes-{number}.png"] = chart
            remark = "An allele is an action, a quarter of a value's range, or a weight's sign."
            parts += [page.heading("Genes", remark), page.figure(chart, "png", str(run.path))]
        if run.config.game:
            gif, caption = _sample_game(run, seed)
            files[f"game-{number}.gif"] = gif
            games.append(page.figure(gif, "gif", caption))
    if games:
        parts += [page.heading("Sample games", "One each, from the start."), page.grid(games)]

    files[PAGE] = page.document("Training report", parts)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for path in folder.iterdir():
        if _REPORT_FILE.fullmatch(path.name) and path.name not in files:
            path.unlink()
    return folder / PAGE
