"""Names, explains and formats the measures of a report, for a reader who has not met them before."""

import math
from typing import NamedTuple

ELO = "elo"
EXPLOITABILITY = "grade/exploitability"
FINAL_EVALUATION = (EXPLOITABILITY, "grade/optimal_share", "eval/return_vs_greedy", "eval/return_vs_random")
"""The metrics of a run's final evaluation, starting with the one that says most about its strength."""
HIGHER, LOWER = "higher is better", "lower is better"


class Measure(NamedTuple):
    """A metric as a reader sees it."""

    title: str
    direction: str
    """`HIGHER`, `LOWER`, or "" if neither direction means a stronger agent."""
    meaning: str
    """One or two sentences that say what is measured, and on what scale."""


_OPPONENTS = {
    "random": "a player that moves at random",
    "greedy": "a player that looks one move ahead",
    "alphabeta": "a player that looks several moves ahead",
    "mcts": "a player that uses Monte Carlo tree search",
}
_MOVING_TARGET = "It need not fall steadily, because the training data changes as the agent improves."
_MEASURES = {
    ELO: Measure(
        "Elo",
        HIGHER,
        "A rating from games among the runs and some fixed players, on which random play has 0. "
        "A player that leads another by 200 wins about three of their games in four.",
    ),
    EXPLOITABILITY: Measure(
        "Exploitability",
        LOWER,
        "How much worse than a perfect player the agent does against an opponent that knows all its mistakes. "
        "Perfect play has 0. In a game for two, 1 means that the agent can be beaten from either seat.",
    ),
    "grade/optimal_share": Measure(
        "Share of optimal moves",
        HIGHER,
        "How often the agent finds a best move, in positions where it is possible to make a mistake. "
        "Perfect play has 100%.",
    ),
    "train/loss": Measure("Loss", "", f"The error that training tries to reduce. {_MOVING_TARGET}"),
    "train/policy_loss": Measure(
        "Policy loss", "", f"How far the network's choice of moves is from its search's. {_MOVING_TARGET}"
    ),
    "train/value_loss": Measure(
        "Value loss", "", f"How badly the network predicts the results of its games. {_MOVING_TARGET}"
    ),
    "rollout/ep_rew_mean": Measure(
        "Return in training games",
        "",
        "The mean result of the training games, which include exploratory moves. In self-play it stays near 0.",
    ),
    "duel/first_seat_return": Measure(
        "Return of the first seat",
        "",
        "The mean result of the DQN that moves first, against the one that moves second.",
    ),
    "selfplay/length": Measure("Length of a self-play game", "", "The mean number of moves in a training game."),
    "selfplay/ended_by_limit": Measure(
        "Self-play games ended by the move limit", "", "The share of training games that were cut off unfinished."
    ),
    "selfplay/games_per_second": Measure(
        "Self-play games a second", "", "The speed at which training games are played."
    ),
    "promotion/return": Measure(
        "Challenger's return", "", "The newest network's mean result against the best one so far, from -1 to +1."
    ),
    "fitness/best": Measure(
        "Best fitness", "", "The best individual's score in its generation. It depends on the opponents of the time."
    ),
    "fitness/mean": Measure(
        "Mean fitness", "", "The population's mean score in a generation. It depends on the opponents of the time."
    ),
}


def describe(metric: str) -> Measure:
    """Return the title, the better direction and the meaning of a metric, such as `eval/return_vs_random`."""
    if metric in _MEASURES:
        return _MEASURES[metric]
    if "/bare_" in metric:
        title, direction, meaning = describe(metric.replace("/bare_", "/"))
        return Measure(f"{title}, without search", direction, f"{meaning} Here AlphaZero's network moves on its own.")
    if (opponent := metric.removeprefix("eval/return_vs_")) != metric:
        whom = _OPPONENTS.get(opponent, f"the player {opponent}")
        meaning = f"The mean result of games against {whom}. A win counts +1, a draw 0 and a loss -1."
        return Measure(f"Return against {opponent.replace('_', ' ')}", HIGHER, meaning)
    if (seat := metric.removeprefix("grade/worst_case_")) != metric:
        meaning = (
            "The agent's result from this seat against an opponent that knows all its mistakes, from -1 to +1. "
            "Seat 0 moves first. From a seat that loses under perfect play, it stays at -1."
        )
        return Measure(f"Worst case from seat {seat}", HIGHER, meaning)
    title = metric.rpartition("/")[2].replace("_", " ").capitalize()
    return Measure(title, "", f"The agent logs this as {metric}. Its page in the manual explains it.")


def number(metric: str, value: float) -> str:
    """Return a value of a metric as text, with as many digits as a reader needs."""
    form = "+.2f" if metric.startswith("eval/") else ".1%" if "share" in metric else ".0f" if metric == ELO else ".3f"
    return format(value, form)


def with_interval(metric: str, value: float, low: float, high: float, seeds: int) -> str:
    """Return a value followed, in brackets, by its interval or by the reason why it has none."""
    if math.isnan(low):
        return f"{number(metric, value)} ({'in every seed' if seeds > 1 else 'estimate'})"
    return f"{number(metric, value)} ({'exact' if low == high else f'{number(metric, low)} to {number(metric, high)}'})"
