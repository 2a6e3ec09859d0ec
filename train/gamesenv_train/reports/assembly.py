"""Assembles a report on runs: one HTML page, with its charts, tables and sample games as files beside it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gamesenv
from gamesenv import GamesenvError, Player
from gamesenv.core.system.files import write_atomically
from gamesenv.search.exact.solver import is_small
from gamesenv_agents import Genetic
from gamesenv_agents.runs import folders
from gamesenv_train.reports import animation, answers, charts, elo, estimates, groups, measures, page, tables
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
_SHEETS = {
    "learning": ("eval/",),
    "grades": ("grade/",),
    "training": (
        *("train/loss", "train/policy", "train/value", "rollout/ep_rew"),
        *("duel/", "selfplay/", "promotion/return", "fitness/"),
    ),
}
"""The prefixes of the metrics on each sheet of charts, keyed by the name of its file."""
_SECTIONS = (
    (
        "How strength grew during training",
        "A line shows a group's mean, and the band around it is its 95% interval. Each point comes from fewer games "
        "than the table's figures, so small ups and downs are noise. A line that still improves at its end suggests "
        "that longer training would help.",
    ),
    ("Measures that only some of the runs have", "These charts cannot compare all the runs."),
    (
        "Inside training",
        "These charts help to find out why a run learns badly. They do not show which run is stronger.",
    ),
)
"""The title and the introduction of each section of charts, in the order of the page."""
_GENE_CAPTIONS = (
    "the genes of the best individual, which is the one that plays.",
    "how far the population agrees on each gene, where 1 means that all individuals do. An allele is an action, a "
    "quarter of a value's range, or a weight's sign.",
)
_TABLE_TERMS = {
    "Group": "The finished runs that differ only by their random seed. Each figure is their mean.",
    "Brackets": (
        "The 95% interval: the range in which the true value very likely lies. With one seed it covers only that "
        'run, and another seed may fall outside it. "Exact" means that the solver computed the value, "in every seed" '
        'that all seeds gave it, and "estimate" that no interval is known.'
    ),
    "Steps, Seconds": (
        "The length of a run's training. A step is a move for a DQN, a searched position for AlphaZero and a game for "
        "a genetic agent, so compare different agents by seconds."
    ),
}


def check_free(folder: Path, overwrite: bool) -> None:
    """Raise a `GamesenvError` if `folder` is a file, or if it holds a report and `overwrite` is false."""
    if folder.exists() and not folder.is_dir():
        raise GamesenvError(f"{folder} is a file, so it is left alone. Choose another folder.")
    if not overwrite and any(_REPORT_FILE.fullmatch(path.name) for path in folder.glob("*")):
        raise GamesenvError(
            f"{folder} holds a report's files. Choose another folder, or replace them with --overwrite."
        )


def _logged_metrics(group: Group) -> set[str]:
    """Return the names of a group's logged metrics, omitting the ply-limit metric if no game reached the limit."""
    rows = (row for member in group.members for row in member.rows)
    return {metric for row in rows for metric in row if metric != "selfplay/ended_by_limit" or row[metric] > 0}


def _charted_metrics(shown: Sequence[Group], prefixes: tuple[str, ...]) -> dict[str, bool]:
    """Return the metrics to draw, each with whether all groups have it. Those that most groups have come first."""
    logged = [names for names in map(_logged_metrics, shown) if names]
    counts = Counter(metric for names in logged for metric in names if metric.startswith(prefixes))
    leading = measures.FINAL_EVALUATION

    def rank(metric: str) -> tuple[Any, ...]:
        place = leading.index(metric) if metric in leading else len(leading)
        return -counts[metric], place, "/bare_" in metric, metric

    return {metric: counts[metric] == len(logged) for metric in sorted(counts, key=rank)}


def _by_name_of_game(all_groups: Sequence[Group]) -> dict[str, list[Group]]:
    games = dict.fromkeys(group.game for group in all_groups)
    return {game: [group for group in all_groups if group.game == game] for game in games}


def _sheets(all_groups: Sequence[Group], x: str | None) -> dict[str, bytes]:
    """Return the files that hold the curves. With many groups and several games, each game gets its own files."""
    by_game = _by_name_of_game(all_groups)
    if len(by_game) == 1 or len(all_groups) <= _MOST_CURVES_OF_MIXED_GAMES:
        by_game = {"": list(all_groups)}
    files: dict[str, bytes] = {}
    for game, shown in by_game.items():
        for name, prefixes in _SHEETS.items():
            if chosen := list(_charted_metrics(shown, prefixes))[:_MOST_PANELS]:
                stem = f"{name}-of-{re.sub(r'[^A-Za-z0-9-]', '_', game)}" if game else name
                sheet = charts.Curves(shown, x).sheet(chosen)
                files |= {f"{stem}.{kind}": charts.as_file(sheet, kind) for kind in ("png", "svg")}
    return files


def _chart_sections(all_groups: Sequence[Group], x: str | None, elo_charts: Mapping[str, list[str]]) -> list[str]:
    """Return the HTML of the `_SECTIONS` for each game. `elo_charts` holds the first charts of each game, if any."""
    by_game = _by_name_of_game(all_groups)
    sections: list[list[str]] = [[] for _ in _SECTIONS]
    for game, shown in by_game.items():
        drawing = charts.Curves(shown, x)
        strength = list(_charted_metrics(shown, ("eval/", "grade/")).items())[: 2 * _MOST_PANELS]
        contents = (
            [metric for metric, is_shared in strength if is_shared],
            [metric for metric, is_shared in strength if not is_shared],
            list(_charted_metrics(shown, _SHEETS["training"]))[:_MOST_PANELS],
        )
        panels = [[page.chart(drawing.panel(each), measures.describe(each)) for each in part] for part in contents]
        panels[0][:0] = elo_charts.get(game, [])
        for section, (title, introduction), figures in zip(sections, _SECTIONS, panels, strict=True):
            if figures:
                heading = page.heading(
                    f"{title}: {game}" if len(by_game) > 1 else title, "" if section else introduction
                )
                section += [heading, page.grid(figures)]
    return [part for section in sections for part in section]


def _sample_game(run: folders.Run, player: Player, seed: int) -> tuple[bytes, str]:
    game = run.game()
    seating = [player, *[gamesenv.player("random", game)] * (game.num_players - 1)]
    states = animation.sample_game(game, seating, seed)
    return animation.gif(states), f"{run.path} plays {game.seat_names[0]}. {states[-1].status()}."


def _sample_sections(all_groups: Sequence[Group], seed: int, code: OwnCode, files: dict[str, bytes]) -> list[str]:
    """Return HTML with a game of each group's first run and any gene charts, and add the pictures to `files`.

    If a run needs a game or code that was not given, the page says so instead.
    """
    genes = []
    games = []
    for number, group in enumerate(all_groups[:MOST_SAMPLES], start=1):
        run = folders.read(group.members[0].path)
        try:
            if run.config.agent == "genetic":
                agent = Genetic.from_run(run)
                sheet = charts.genes_sheet(agent)
                files |= {f"genes-{number}.{kind}": charts.as_file(sheet, kind) for kind in ("png", "svg")}
                for chart, caption in zip(charts.genes_panels(agent), _GENE_CAPTIONS, strict=True):
                    genes.append(page.figure(chart, "svg+xml", "A chart of genes", f"{run.path}: {caption}"))
            if run.config.game:
                player = code.player(all_groups, group, run, run.game())
                gif, caption = _sample_game(run, player, seed)
                files[f"game-{number}.gif"] = gif
                games.append(page.figure(gif, "gif", "An animated game", caption))
        except GamesenvError as error:
            games.append(page.remark(f"{run.path} cannot be played. {error}"))
    parts = [page.heading("Genes of the genetic agents"), page.grid(genes)] if genes else []
    if games:
        parts += [page.heading("Sample games", "One run of each group plays against random moves."), page.grid(games)]
    return parts


class Contents(NamedTuple):
    """A report in memory."""

    files: dict[str, bytes]
    """The content of each file, keyed by its name."""
    rows: list[dict[str, Any]]
    """The final table, with a row for each group."""
    answers: list[answers.Answer]
    """The answer for each game."""


def _forget_random(group: Group) -> None:
    """Drop the returns against `random`. In a large game they soon reach 1, and a rating says more."""
    for member in group.members:
        all_figures: list[dict[str, Any]] = [*member.rows, member.evaluation]
        for figures in all_figures:
            for name in [name for name in figures if name.endswith("_vs_random")]:
                del figures[name]


def _elo_chart(shown: Sequence[Group], ratings: elo.Ratings, number: int, files: dict[str, bytes]) -> str:
    """Return the HTML of one tournament's Elo chart, and add the chart to `files`."""
    sheet = charts.elo_sheet(shown, ratings)
    files |= {f"elo-{number}.{kind}": charts.as_file(sheet, kind) for kind in ("png", "svg")}
    _, direction, meaning = measures.describe(measures.ELO)
    meaning += f" This tournament had {ratings.games:,} games. The dotted lines are the fixed players."
    return page.chart(charts.elo_panel(shown, ratings), measures.Measure(f"Elo in {ratings.game}", direction, meaning))


def _results(found: Sequence[answers.Answer], remarks: Sequence[str]) -> list[str]:
    """Return the HTML of each game's final table, followed by the meaning of the columns."""
    parts = []
    for answer in found:
        parts += [page.heading(f"Results in {answer.game}"), page.table(answer.rows)]
    shown = [measures.describe(metric) for answer in found for metric in tables.main_measures(answer.rows)]
    terms = {title: f"{meaning} {direction.capitalize()}." for title, direction, meaning in shown}
    return [
        *parts,
        *map(page.remark, remarks),
        page.heading("What the columns mean"),
        page.definitions(terms | _TABLE_TERMS),
    ]


def _markdown(found: Sequence[answers.Answer]) -> bytes:
    """Return each game's answer and final table as the content of a Markdown file."""
    blocks = []
    for answer in found:
        blocks += [*map(tables.markdown_text, answer.lines()), tables.as_markdown(answer.rows)]
    return ("\n\n".join(blocks) + "\n").encode(errors="replace")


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
    if elo_games and (external := [group for group in all_groups if group.reference is None]):
        raise GamesenvError(
            f"{external[0].members[0].path} was trained on an external environment, so it cannot be rated."
        )
    found, row_of = [], {}
    elo_charts = defaultdict(list)
    for number, (game, shown) in enumerate(groups.by_game(all_groups).items(), start=1):
        ratings = elo.rate(shown, elo_games, seed, code) if elo_games else None
        if ratings:
            elo_charts[shown[0].game].append(_elo_chart(shown, ratings, number, files))
        for group in shown:
            if ratings and not is_small(ratings.game):
                _forget_random(group)
            elo_columns = estimates.columns(measures.ELO, ratings.final(group)) if ratings else {}
            row_of[group.label] = estimates.final_row(group) | elo_columns
        found.append(answers.answer(game, shown, [row_of[group.label] for group in shown], ratings))
    rows = [row_of[group.label] for group in all_groups]
    files |= {"results.csv": tables.as_csv(rows), "results.md": _markdown(found)} | _sheets(all_groups, x)
    parts = [page.remark("These runs are of different games, so each game has its own answer.")] * (len(found) > 1)
    parts += [*map(page.answer, found), *_results(found, remarks)]
    parts += _chart_sections(all_groups, x, elo_charts)
    parts += _sample_sections(all_groups, seed, code, files)
    return Contents(files | {PAGE: page.document("Training report", parts)}, rows, found)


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
