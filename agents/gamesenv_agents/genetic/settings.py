"""The genetic agent's settings, and their defaults by recipe and by genome."""

from typing import Any, Literal

from pydantic import Field

from gamesenv import GamesenvError
from gamesenv.core.openings import typical_length
from gamesenv_agents.genetic.fitness import FitnessEvaluator
from gamesenv_agents.genetic.genomes import Genome, Kind
from gamesenv_agents.settings import Settings

GENERATIONS = 200
MAX_GENES = 50_000_000
MAX_GAMES = 5_000_000
"""In a whole generation."""


class GeneticSettings(Settings):
    recipe: Literal["default", "league", "gauntlet"] = Field("default", description="Sets the defaults of the rest")
    genome: Kind | None = Field(None, description="By default the first of `actions`, `patterns`, `network` to suit")
    population: int = Field(256, ge=2, le=10_000, description="Individuals in a generation")
    league: bool = Field(False, description="All play all, from every seat")
    games: int = Field(112, ge=0, le=100_000, description="Each individual's games against the opponent")
    hall_games: int = Field(16, ge=0, le=100_000, description="Its games against the hall of fame")
    hall_size: int = Field(16, ge=1, le=1000, description="Past champions in the hall")
    hall_noise: float = Field(0.2, ge=0, le=1, description="The chance that one of them moves at random")
    opening_plies: int = Field(0, ge=0, le=10_000, description="Up to this many random first moves")
    playoff: int = Field(16, ge=0, le=1000, description="A challenger and the champion play so many times those games")
    smoothing: float = Field(0.0, ge=0, lt=1, description="The champion's share in its challenger's weights")
    elite: int = Field(2, ge=0, description="The fittest, carried over unchanged")
    survivors: int = Field(0, ge=0, description="Drawn by `selection`, and carried over unchanged")
    immigrants: int = Field(0, ge=0, description="New random individuals. The rest are children")
    selection: Literal["elite", "roulette", "tournament"] = Field("elite", description="How parents are drawn")
    crossover: Literal["uniform", "one_point", "blend"] = Field("blend", description="How two parents make a child")
    mutation: Literal["redraw", "nudge"] = Field("nudge", description="A new random gene, or a normal step")
    mutation_rate: float = Field(0.2, ge=0, le=1, description="The chance for each gene of a child")
    shrink: float = Field(
        0.03, ge=0, lt=1, description="Taken off a child's weights, so that mutation keeps its effect"
    )


_PLAIN = {"hall_games": 0, "playoff": 0, "selection": "roulette", "crossover": "uniform", "mutation_rate": 0.0}
RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "league": _PLAIN
    | {"genome": "values", "population": 20, "league": True, "games": 0, "elite": 1, "survivors": 4, "immigrants": 5},
    "gauntlet": _PLAIN | {"genome": "actions", "population": 100, "games": 100, "elite": 10},
}
_LARGE = {
    **{"population": 512, "games": 32, "hall_games": 0, "playoff": 0},
    **{"smoothing": 0.95, "mutation_rate": 0.3, "shrink": 0.004},
}


def is_large(genome: Genome, evaluator: FitnessEvaluator) -> bool:
    """A board of ours on which random play is soon too weak to tell individuals apart."""
    return evaluator.game is not None and not genome.by_count and genome.actions > 26


def defaults(recipe: str, genome: Genome, evaluator: FitnessEvaluator) -> dict[str, Any]:
    chosen: dict[str, Any] = {"genome": genome.kind}
    if genome.by_count:
        chosen |= {"crossover": "uniform", "mutation": "redraw", "shrink": 0.0}
    if recipe != "default":
        return chosen | RECIPES[recipe]
    if genome.by_count:
        chosen |= {"population": 48, "immigrants": 2, "mutation_rate": min(round(1 / genome.size, 4), 0.5)}
    if evaluator.game is None:  # Each step runs in Python, so games are few.
        return chosen | {"population": 48, "games": 24, "hall_games": 0, "playoff": 2}
    length = typical_length(evaluator.game)
    if genome.by_count:  # Openings put the early genes to the test, and the hall's random moves the rest.
        return chosen | {"opening_plies": round(0.2 * length) + 1, "games": 8, "hall_games": 56, "playoff": 12}
    if is_large(genome, evaluator):  # Without long openings it learns a few games against the opponent by heart.
        chosen |= _LARGE | {"opening_plies": 4 if evaluator.game.max_plies else round(0.55 * length)}
    return chosen


def check(settings: GeneticSettings, genome: Genome, evaluator: FitnessEvaluator | None) -> None:
    """Refuses settings that are sound one by one, and not together."""
    s = settings
    seats = evaluator.seats if evaluator else 2
    if s.elite + s.survivors + s.immigrants >= s.population:
        raise GamesenvError(
            f"A population of {s.population} is too small for an elite of {s.elite}, {s.survivors} survivors and "
            f"{s.immigrants} immigrants: it leaves no room for a child."
        )
    if not (s.league or s.games or s.hall_games):
        raise GamesenvError("Fitness needs games: set league, games or hall_games.")
    if seats == 1 and (s.league or s.hall_games):
        raise GamesenvError("A Gymnasium environment has one seat, so it allows neither a league nor a hall of fame.")
    if genome.by_count and (s.mutation == "nudge" or s.crossover == "blend" or s.shrink):
        raise GamesenvError(
            f"'nudge', 'blend' and shrink are for weights, which the genome {genome.kind!r} does not hold."
        )
    if (genes := (s.population + s.hall_size) * genome.size) > MAX_GENES:
        raise GamesenvError(f"The population and the hall have {genes:,} genes; the limit is {MAX_GENES:,}.")
    games = (s.population + 3 * s.playoff) * (s.games + s.hall_games) + s.league * s.population**2 * seats // 2
    if games > MAX_GAMES:
        raise GamesenvError(f"A generation would take {games:,} games; the limit is {MAX_GAMES:,}.")
