"""Writes the answer that opens a report: which run is better, by what measure, how sure that is, and what to do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from gamesenv.arena.intervals import ERROR_RATE
from gamesenv.core.simulator.rows import Floats
from gamesenv_train.reports import elo, estimates, measures, tables, verdicts
from gamesenv_train.reports.groups import Group
from gamesenv_train.reports.verdicts import Certainty, Comparison

_MOST_MEASURES = 2
"""The number of measures that may decide. Each further one would widen the intervals of all."""
_MOST_COMPARISONS = 6
"""The number of comparisons that an answer spells out."""
_UNEQUAL_EFFORT = 1.5
"""The ratio of two groups' training above which an answer warns that the comparison is not a fair one."""
_CERTAINTY_IN_WORDS = {
    Certainty.LEVEL: "This measure finds no difference.",
    Certainty.UNSURE: "Not sure, because a lead whose interval includes 0 may be due to chance.",
    Certainty.THESE_RUNS: "Sure about these trained agents, but not about what new runs would do.",
    Certainty.SURE: "Sure at the 95% level, which allows for luck both in the games and in the seeds.",
}


@dataclass(frozen=True)
class Answer:
    """What a report concludes about the runs of one game."""

    game: str
    rows: Sequence[tables.Row]
    """The game's rows of the final table."""
    headline: str
    measure: str = ""
    """The measure that the headline rests on, with its meaning."""
    comparisons: list[Comparison] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    needs_games: bool = False
    """True if the advice is to play an Elo tournament, or a longer one."""

    def parts(self) -> dict[str, list[str]]:
        """Return the paragraphs that follow the headline, keyed by their headings."""
        evidence = [comparison.sentence for comparison in self.comparisons[:_MOST_COMPARISONS]]
        if self.comparisons:
            evidence.insert(0, _CERTAINTY_IN_WORDS[min(comparison.certainty for comparison in self.comparisons)])
        if rest := self.comparisons[_MOST_COMPARISONS:]:
            unsure = sum(comparison.certainty <= Certainty.UNSURE for comparison in rest)
            evidence.append(f"Of the {len(rest)} other groups, {unsure} cannot be told apart from {rest[0].ahead}.")
        parts = {"Measure": [self.measure], "How sure": [*evidence, *self.cautions], "What to do": self.advice}
        return {heading: sentences for heading, sentences in parts.items() if any(sentences)}

    def lines(self) -> list[str]:
        """Return the whole answer as paragraphs of plain text, starting with the headline."""
        paragraphs = (f"{heading}: {' '.join(sentences)}" for heading, sentences in self.parts().items())
        return [f"{self.game}: {self.headline}", *paragraphs]


def _by_elo(shown: Sequence[Group], ratings: elo.Ratings) -> list[Comparison]:
    by_label = {group.label: group for group in shown}

    def from_games(ahead: str, behind: str, error_rate: float) -> tuple[float, float]:
        lead = ratings.lead(by_label[ahead], by_label[behind], error_rate)
        return lead.low, lead.high

    return verdicts.compare(measures.ELO, {group.label: ratings.final_by_seed(group) for group in shown}, from_games)


def by_figures(metric: str, figures: Mapping[str, Floats], error_rate: float) -> list[Comparison]:
    """Compare groups by a metric of their final evaluations, which are independent of each other.

    The interval of a lead adds the two groups' margins in quadrature, which is Newcombe's method.

    Args:
        metric: The measure to compare by.
        figures: Each group's figures, of shape (seeds, 3) with rows like `Estimate`, keyed by the group's label.
        error_rate: The accepted probability of finding any difference between groups that are alike.
    """

    def from_games(ahead: str, behind: str, error_rate: float) -> tuple[float, float]:
        pair = (behind, ahead) if measures.describe(metric).direction == measures.LOWER else (ahead, behind)
        higher, lower = (figures[label] for label in pair)
        gap = float(higher[:, 0].mean() - lower[:, 0].mean())
        (higher_down, higher_up), (lower_down, lower_up) = map(estimates.measuring_margins, (higher, lower))
        widening = NormalDist().inv_cdf(error_rate / 2) / NormalDist().inv_cdf(ERROR_RATE / 2)
        return gap - widening * math.hypot(higher_down, lower_up), gap + widening * math.hypot(higher_up, lower_down)

    return verdicts.compare(metric, {label: each[:, 0] for label, each in figures.items()}, from_games, error_rate)


def _by_final_evaluation(shown: Sequence[Group]) -> dict[str, list[Comparison]]:
    """Return the comparisons by each of the most telling metrics for which every group has an interval."""
    figures = {group.label: estimates.final_by_seed(group) for group in shown}
    shared = [
        metric
        for metric in measures.FINAL_EVALUATION
        if all(metric in each and not np.isnan(each[metric]).any() for each in figures.values())
    ][:_MOST_MEASURES]
    return {
        metric: by_figures(metric, {label: each[metric] for label, each in figures.items()}, ERROR_RATE / len(shared))
        for metric in shared
    }


def _measure_in_words(metric: str) -> str:
    title, direction, meaning = measures.describe(metric)
    return f"{title} ({direction}). {meaning}"


def _headline(comparisons: Sequence[Comparison]) -> str:
    best = comparisons[0].ahead
    close = [each for each in comparisons if each.certainty <= Certainty.UNSURE]
    if close:
        names = f"{best} and {close[0].behind}" if len(close) == 1 else f"{best} and {len(close)} other groups"
        is_level = all(each.certainty == Certainty.LEVEL for each in close)
        return f"{names} are equally good by this measure." if is_level else f"{names} are too close to call."
    claim = (
        f"better than {comparisons[0].behind}" if len(comparisons) == 1 else f"the best of the {len(comparisons) + 1}"
    )
    if all(each.certainty == Certainty.SURE for each in comparisons):
        return f"{best} is {claim}."
    return f"In these runs, {best} is {claim}."


def _cautions(
    rows: Sequence[tables.Row], chosen: Sequence[Comparison], by_metric: Mapping[str, list[Comparison]]
) -> list[str]:
    """Return sentences on what could mislead a reader of the `chosen` comparisons."""
    cautions = []
    for metric, comparisons in by_metric.items():
        for each in comparisons:
            if each.behind == chosen[0].ahead and each.certainty > Certainty.UNSURE:
                cautions.append(f"The {measures.describe(metric).title.lower()} disagrees: {each.sentence}")
    if perfect := [row["label"] for row in rows if row.get(measures.EXPLOITABILITY, 1) < 1e-9]:
        names = " and ".join(perfect) if len(perfect) < 3 else f"{len(perfect)} groups"
        cautions.append(f"The exploitability of {names} is 0, which is as good as perfect play from the start.")
    first, second = (next(row for row in rows if row["label"] == label) for label in chosen[0][:2])
    efforts = ["time/seconds", *["steps_done"] * (first["agent"] == second["agent"])]
    for longer, shorter in ((first, second), (second, first)):
        if all(longer.get(name, 0) > _UNEQUAL_EFFORT * shorter.get(name, math.inf) for name in efforts):
            long, short = (tables.amount(row["time/seconds"]) for row in (longer, shorter))
            cautions.append(
                f"{longer['label']} trained for longer than {shorter['label']} ({long} seconds against {short}), so "
                "this is not a comparison at equal effort."
            )
    return cautions


def _games_advice(has_elo: bool) -> str:
    if has_elo:
        return "Play more games. Make the report again with four times as many, through --games, or games= in Python."
    return "Let the runs play each other. Make the report again with --elo, or with elo=True in Python."


def _seeds_advice(rows: Sequence[tables.Row]) -> str:
    fewest = min(len(set(row["seeds"])) for row in rows)
    return (
        f"Train more seeds, because the result of a training depends on luck. Try {max(3, 2 * fewest)} for each group: "
        "repeat its training with another --seed each time, or raise a sweep's --seeds. Then report on all the runs."
    )


def _alone(game: str, row: tables.Row) -> Answer:
    """Return the answer for a game that has only one group."""
    advice = ["To compare, train another agent or another setting on this game, and give the report both folders."]
    if not (shown := tables.main_measures([row])):
        return Answer(game, [row], f"{row['label']} has not been evaluated.", advice=advice)
    title = measures.describe(shown[0]).title
    figure = f"its {title if shown[0] == measures.ELO else title.lower()} is {tables.figure(row, shown[0])}"
    headline = f"There is nothing to compare {row['label']} with: {figure}."
    cautions = ["This is one seed, and another seed may do better or worse."] * (len(set(row["seeds"])) == 1)
    return Answer(game, [row], headline, _measure_in_words(shown[0]), cautions=cautions, advice=advice)


def answer(game: str, shown: Sequence[Group], rows: Sequence[tables.Row], ratings: elo.Ratings | None) -> Answer:
    """Compare the groups of one game, and return the conclusion.

    Elo decides if there are ratings. Otherwise the most telling measure that all groups share decides, unless the next
    one separates them more clearly.

    Args:
        game: The name of the game.
        shown: The game's groups.
        rows: Their rows of the final table.
        ratings: Their ratings, if a tournament was played.
    """
    if len(shown) == 1:
        return _alone(game, rows[0])
    by_metric = {measures.ELO: _by_elo(shown, ratings)} if ratings else _by_final_evaluation(shown)
    can_be_rated = sum(len(group.members) for group in shown) <= elo.MOST_RUNS
    if not by_metric:
        advice = [_games_advice(has_elo=False)] * can_be_rated
        return Answer(game, rows, "These runs share no measure yet.", advice=advice, needs_games=can_be_rated)
    metric = max(by_metric, key=lambda name: sorted(max(each.certainty, Certainty.UNSURE) for each in by_metric[name]))
    chosen = by_metric[metric]
    close = [each for each in chosen if each.certainty <= Certainty.UNSURE]
    needs_games = can_be_rated and any(each.needs_games or not ratings for each in close)
    advice = [_games_advice(ratings is not None)] * needs_games
    if any(each.certainty < Certainty.SURE for each in chosen):
        advice.append(_seeds_advice(rows))
    cautions = _cautions(rows, chosen, by_metric)
    measure = _measure_in_words(metric)
    if metric != (first := next(iter(by_metric))):
        measure += f" The {measures.describe(first).title.lower()} separates these runs less clearly."
    return Answer(game, rows, _headline(chosen), measure, chosen, cautions, advice, needs_games)
