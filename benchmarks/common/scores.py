"""A match's score, which counts a draw as half a win, and Wilson's 95% confidence interval for it."""

import math

from scipy.stats import binomtest

import gamesenv
from gamesenv.games.catalog import as_game


def match(player: object, opponent: object, game: gamesenv.Game | str, games: int) -> tuple[int, int, int]:
    """Play an arena match, and return the player's wins, draws and losses. The opponent takes all other seats."""
    ours = gamesenv.player(player, game)
    ours.name = "ours"
    table = [ours, *[opponent] * (as_game(game).num_players - 1)]
    standings = gamesenv.tournament(table, game, games=games).standings
    (result,) = [standing for standing in standings if standing.player == "ours"]
    return result.wins, result.draws, result.losses


def score(wins: int, draws: int, losses: int) -> float:
    """Return the share of the points that were won, from 0 to 1."""
    return (wins + draws / 2) / (wins + draws + losses)


def interval(wins: int, draws: int, losses: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for the score. Half a point is rounded so that the interval widens."""
    games = wins + draws + losses
    points = wins + draws / 2
    low = binomtest(math.floor(points), games).proportion_ci(method="wilson").low
    high = binomtest(math.ceil(points), games).proportion_ci(method="wilson").high
    return float(low), float(high)


def summary(wins: int, draws: int, losses: int) -> str:
    """Return a result as text: wins-draws-losses, then the score and its interval in percent."""
    low, high = interval(wins, draws, losses)
    return f"{wins}-{draws}-{losses}, {score(wins, draws, losses):.1%} ({low:.0%}-{high:.0%})"
