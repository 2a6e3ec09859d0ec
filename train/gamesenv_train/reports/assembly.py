"""Assembles a report on runs: one HTML page, with its charts, tables and sample games as files beside it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gamesenv
from gamesenv import GamesenvError, Player
from gamesenv.core.system.files import write_atomically
from gamesenv.search.exact.solver import is_small
from gamesenv_agents import Genetic
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import read_config
from gamesenv_train.reports import animation, charts, elo, estimates, groups, page, tables, verdicts
from gamesenv_train.reports.groups import Group
from gamesenv_train.reports.players import OwnCode

PAGE = "report.html"
MOST_SAMPLES = 24
"""The largest number of groups that get a sample game and, if they are genetic, a chart of their genes."""
_MOST_CURVES_OF_MIXED_GAMES = 8
_MOST_PANELS = 12
_REPORT_FILE = re.compile(
    r"report\.html|results\.(csv|md)|((learning|grades|training)(-of-[\w-]+)?|(genes|elo)-\d+)\.(png|svg)|game-\d+\.gif"
)
_SECTIONS = {
    "learning": (
        "Learning curves",
        "Mean return from -1 to 1, without exploration. A point is from a few games, and a band is its 95% interval.",
        ("eval/",),
    ),
    "grades": (
        "Grades",
        "Against perfect play, by the solver. The share of optimal moves is estimated from a sample of positions.",
        ("grade/",),
    ),
    "training": (
        "Inside training",
        "What each learner saw.",
        (
            "train/loss",
            "train/policy",
            "train/value",
            "rollout/ep_rew",
            "duel/",
            "selfplay/",
            "promotion/return",
            "fitness/",
        ),
    ),
}
"""The sections of curves, keyed by file name. Each has a title, a remark and the prefixes of its metrics."""


_RESULTS_REMARK = (
    "Finished runs that differ only by seed form a group. Brackets hold the 95% interval of a group's mean. "
    "With one seed, the interval is for that run alone, and another seed may fall outside it. Figures are from each "
    "run's final evaluation, or else from its last row of metrics, which has fewer games and so a wider interval."
)


def check_free(folder: Path, overwrite: bool) -> None:
    """Raise a `GamesenvError` if `folder` is a file, or if it holds a report and `overwrite` is false."""
    if folder.exists() and not folder.is_dir():
        raise GamesenvError(f"{folder} is a file, so it is left alone. Choose another folder.")
    if not overwrite and any(_REPORT_FILE.fullmatch(path.name) for path in folder.glob("*")):
        raise GamesenvError(
            f"{folder} holds a report's files. Choose another folder, or replace them with --overwrite."
        )


def _logged_metrics(shown: Sequence[Group]) -> list[str]:
    """Return the sorted names of the logged metrics, omitting the ply-limit metric if no game reached the limit."""
    rows = (row for group in shown for member in group.members for row in member.rows)
    return sorted({metric for row in rows for metric in row if metric != "selfplay/ended_by_limit" or row[metric] > 0})


def _curve_sections(all_groups: Sequence[Group], x: str | None, files: dict[str, bytes]) -> list[str]:
    """Return the HTML of the sections of curves, and add their charts to `files`.

    If there are many groups and several games, each game gets its own charts.
    """
    games = dict.fromkeys(group.game for group in all_groups)
    by_game: dict[str, Sequence[Group]] = {"": all_groups}
    if len(games) > 1 and len(all_groups) > _MOST_CURVES_OF_MIXED_GAMES:
        by_game = {game: [group for group in all_groups if group.game == game] for game in games}
    parts = []
    for game, shown in by_game.items():
        logged = _logged_metrics(shown)
        drawing = charts.Curves(shown, x)
        for name, (title, remark, prefixes) in _SECTIONS.items():
            if not (chosen := [metric for metric in logged if metric.startswith(prefixes)][:_MOST_PANELS]):
                continue
            stem = f"{name}-of-{re.sub(r'[^A-Za-z0-9-]', '_', game)}" if game else name
            sheet = drawing.sheet(chosen)
            files |= {f"{stem}.{kind}": charts.as_file(sheet, kind) for kind in ("png", "svg")}
            panels = [
                page.figure(drawing.panel(metric), "svg+xml", charts.title_of(metric), False) for metric in chosen
            ]
            parts += [page.heading(f"{title}: {game}" if game else title, remark), page.legend(drawing.legend(chosen))]
            parts.append(page.grid(panels))
    return parts


def _sample_game(run: folders.Run, player: Player, seed: int) -> tuple[bytes, str]:
    game = run.game()
    seating = [player, *[gamesenv.player("random", game)] * (game.num_players - 1)]
    states = animation.sample_game(game, seating, seed)
    return animation.gif(states), f"{run.path} as {game.seat_names[0]} against random. {states[-1].status()}."


def _sample_sections(all_groups: Sequence[Group], seed: int, code: OwnCode, files: dict[str, bytes]) -> list[str]:
    """Return HTML with a game of each group's first run and any gene charts, and add the pictures to `files`.

    If a run needs a game or code that was not given, the page says so instead.
    """
    parts = []
    games = []
    for number, group in enumerate(all_groups[:MOST_SAMPLES], start=1):
        run = folders.read(group.members[0].path)
        try:
            if run.config.agent == "genetic":
                agent = Genetic.from_run(run)
                sheet = charts.genes_sheet(agent)
                files |= {f"genes-{number}.{kind}": charts.as_file(sheet, kind) for kind in ("png", "svg")}
                remark = f"Of {run.path}. An allele is an action, a quarter of a value's range, or a weight's sign."
                panels = [page.figure(chart, "svg+xml", "Genes", False) for chart in charts.genes_panels(agent)]
                parts += [page.heading("Genes", remark), page.grid(panels)]
            if run.config.game:
                player = code.player(all_groups, group, run, run.game())
                gif, caption = _sample_game(run, player, seed)
                files[f"game-{number}.gif"] = gif
                games.append(page.figure(gif, "gif", caption))
        except GamesenvError as error:
            games.append(page.remark(f"{run.path} cannot be played. {error}"))
    return (
        [*parts, page.heading("Sample games", "One for each group, from the start."), page.grid(games)]
        if games
        else parts
    )


class Contents(NamedTuple):
    """A report in memory: its files, the rows of its final table, and the sentences of its verdict."""

    files: dict[str, bytes]
    """The content of each file, keyed by its name."""
    rows: list[dict[str, Any]]
    verdict: list[str]


def _rated_together(all_groups: Sequence[Group]) -> list[list[Group]]:
    """Partition the groups by their game and its options. Each part gets one tournament."""
    by_game: dict[str, list[Group]] = {}
    for group in all_groups:
        reference = read_config(group.members[0].path).game
        if reference is None:
            raise GamesenvError(
                f"{group.members[0].path} was trained on an external environment, so it cannot be rated."
            )
        by_game.setdefault(reference.model_dump_json(), []).append(group)
    return list(by_game.values())


def _verdict(shown: Sequence[Group], ratings: elo.Ratings) -> list[str]:
    by_label = {group.label: group for group in shown}

    def from_games(ahead: str, behind: str, error_rate: float) -> tuple[float, float]:
        lead = ratings.lead(by_label[ahead], by_label[behind], error_rate)
        return lead.low, lead.high

    return verdicts.verdict({label: ratings.final_by_seed(group) for label, group in by_label.items()}, from_games)


def _forget_random(group: Group) -> None:
    """Drop the returns against `random`. In a large game they soon reach 1, and a rating says more."""
    for member in group.members:
        all_figures: list[dict[str, Any]] = [*member.rows, member.evaluation]
        for figures in all_figures:
            for name in [name for name in figures if name.endswith("_vs_random")]:
                del figures[name]


def _elo_section(shown: Sequence[Group], ratings: elo.Ratings, number: int, files: dict[str, bytes]) -> list[str]:
    """Return the HTML of one tournament's Elo chart, and add the chart to `files`."""
    sheet = charts.elo_sheet(shown, ratings)
    files |= {f"elo-{number}.{kind}": charts.as_file(sheet, kind) for kind in ("png", "svg")}
    remark = f"From one tournament of {ratings.games:,} games, with random at 0. A band is the 95% interval."
    return [
        page.heading(f"Strength over training: {ratings.game}", remark),
        page.figure(files[f"elo-{number}.svg"], "svg+xml", "Elo against CPU time", False, wide=True),
    ]


def make(
    paths: Sequence[Path], seed: int, x: str | None = None, elo_games: int | None = None, code: OwnCode | None = None
) -> Contents:
    """Build a report in memory.

    Args:
        paths: Run folders, or folders with runs below them.
        seed: The random seed of the games that the report plays.
        x: The x-axis of the curves: "steps", "seconds", or None to choose automatically.
        elo_games: The number of games for each pairing in the Elo tournament, or None to rate nothing.
        code: The user's objects that the runs need in order to play.
    """
    code = code or OwnCode()
    all_groups, remarks = groups.read(paths)
    files: dict[str, bytes] = {}
    strength, verdict, elo_columns = [], [], {}
    for number, shown in enumerate(_rated_together(all_groups) if elo_games else [], start=1):
        ratings = elo.rate(shown, elo_games or 0, seed, code)
        strength += _elo_section(shown, ratings, number, files)
        verdict += _verdict(shown, ratings)
        for group in shown:
            elo_columns[group.members[0].path] = estimates.columns("elo", ratings.final(group))
            if not is_small(ratings.game):
                _forget_random(group)
    rows = [estimates.final_row(group) | elo_columns.get(group.members[0].path, {}) for group in all_groups]
    files |= {"results.csv": tables.as_csv(rows), "results.md": tables.as_markdown(rows)}
    parts = [page.heading("Results", _RESULTS_REMARK), page.table(*tables.for_people(rows)), *map(page.remark, remarks)]
    parts += strength
    parts += _curve_sections(all_groups, x, files)
    parts += _sample_sections(all_groups, seed, code, files)
    parts += [page.heading("Runs", "What each group holds."), page.table(*tables.runs_for_people(rows))]
    if verdict:
        parts += [page.heading("Verdict", "By each run's final rating."), *map(page.remark, verdict)]
    return Contents(files | {PAGE: page.document("Training report", parts)}, rows, verdict)


def write(files: Mapping[str, bytes], folder: Path, overwrite: bool) -> Path:
    """Write a report's files into `folder`, delete those left from an earlier report, and return the page's path."""
    check_free(folder, overwrite)  # Another report may have been written while this one was made.
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for path in folder.iterdir():
        if _REPORT_FILE.fullmatch(path.name) and path.name not in files:
            path.unlink()
    return folder / PAGE
