"""The genetic agent's settings. `defaults.py` chooses the default values that depend on the recipe and the game."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Self

from pydantic import Field

from gamesenv import GamesenvError
from gamesenv_agents.common.run_settings import RunSettings, Settings
from gamesenv_agents.genetic.genomes import Genome, Kind

GENERATIONS = 200
MAX_GENES = 50_000_000
"""The largest total number of genes in the population and the hall of fame."""
MAX_GAMES = 5_000_000
"""The largest number of games that one generation may take."""


class GeneticSettings(Settings):
    """The settings of evolution: the genome, the games that measure fitness, and the operators."""

    recipe: Literal["default", "league", "gauntlet"] = Field(
        "default", description="A set of defaults. `league` and `gauntlet` are for the counting games"
    )
    genome: Kind | None = Field(
        None,
        description="What the genes mean. By default, one is chosen to suit the game",
    )
    population: int = Field(256, ge=2, le=10_000, description="The number of individuals in a generation")
    league: bool = Field(False, description="Every individual plays every other, from every seat")
    games: int = Field(
        112, ge=0, le=100_000, description="The number of games that each individual plays against `opponent`"
    )
    hall_games: int = Field(
        16, ge=0, le=100_000, description="The number of games that each individual plays against past champions"
    )
    hall_size: int = Field(16, ge=1, le=1000, description="The number of past champions in the hall of fame")
    hall_noise: float = Field(0.2, ge=0, le=1, description="The probability that a past champion plays a random move")
    opening_plies: int = Field(
        0, ge=0, le=10_000, description="The largest number of random moves at the start of a game"
    )
    playoff: int = Field(
        16,
        ge=0,
        le=1000,
        description="The games that test a new champion, as a multiple of an individual's games. 0 skips that test",
    )
    smoothing: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="How slowly the champion changes. At 0.9, it moves a tenth of the way to the fittest",
    )
    elite: int = Field(2, ge=0, description="The number of fittest individuals that are kept unchanged")
    survivors: int = Field(
        0, ge=0, description="The number of further individuals that `selection` draws to be kept unchanged"
    )
    immigrants: int = Field(0, ge=0, description="The number of new random individuals in each generation")
    selection: Literal["elite", "roulette", "tournament"] = Field(
        "elite",
        description="How parents are drawn: `elite` from the best quarter, `roulette` in proportion to fitness, "
        "or `tournament` as the best of four",
    )
    crossover: Literal["uniform", "one_point", "blend"] = Field(
        "blend",
        description="How genes are mixed: `uniform` takes each from either parent, `one_point` cuts once, "
        "and `blend` averages",
    )
    mutation: Literal["redraw", "nudge"] = Field(
        "nudge", description="How a gene mutates: `redraw` replaces it, and `nudge` adds Gaussian noise"
    )
    mutation_rate: float = Field(
        0.2, ge=0, le=1, description="The probability that a child's gene mutates. With `nudge` it is 1 - exp(-rate)"
    )
    shrink: float = Field(
        0.03,
        ge=0,
        lt=1,
        description="How much each child's weights are scaled down, to stop them from growing. 0.03 means by 3%",
    )

    def check_together(self, genome: Genome, seats: int) -> None:
        """Refuse settings that are valid one by one, but not together or not with this genome and number of seats."""
        if self.elite + self.survivors + self.immigrants >= self.population:
            raise GamesenvError(
                f"A population of {self.population} is too small for an elite of {self.elite}, {self.survivors} "
                f"survivors and {self.immigrants} immigrants: it leaves no room for a child."
            )
        if not (self.league or self.games or self.hall_games):
            raise GamesenvError("Fitness needs games: set league, games or hall_games.")
        if seats == 1 and (self.league or self.hall_games):
            raise GamesenvError(
                "A Gymnasium environment has one seat, so it allows neither a league nor a hall of fame."
            )
        if genome.by_count and (self.mutation == "nudge" or self.crossover == "blend" or self.shrink):
            raise GamesenvError(
                f"'nudge', 'blend' and shrink are for weights, which the genome {genome.kind!r} does not hold."
            )
        genes = (self.population + self.hall_size) * genome.size
        if genes > MAX_GENES:
            raise GamesenvError(f"The population and the hall have {genes:,} genes; the limit is {MAX_GENES:,}.")
        league_games = self.population**2 * seats // 2 if self.league else 0
        playoff_players = 3  # The champion and two challengers.
        games = (self.population + playoff_players * self.playoff) * (self.games + self.hall_games) + league_games
        if games > MAX_GAMES:
            raise GamesenvError(f"A generation would take {games:,} games; the limit is {MAX_GAMES:,}.")


class GeneticRunSettings(RunSettings, GeneticSettings):
    """The settings of `gamesenv train genetic`: the agent's own, and those of the run."""

    command = "genetic"
    agent_classes = MappingProxyType({"genetic": "gamesenv_agents.genetic.agent:Genetic"})
    unit = "generations"
    baselines = ("random", "greedy")

    generations: int | None = Field(
        None,
        ge=1,
        le=10**9,
        description="Train for this many generations instead of a time. The same seed then repeats the run. "
        "The default in a counting game is 200",
    )
    opponent: str | None = Field(
        None,
        description="The training opponent: a player spec, or `self` for the population, which is the usual default",
    )

    @classmethod
    def for_new_run(cls, values: Mapping[str, Any]) -> Self:
        """Return the checked settings without a default length. That depends on the genome, so the agent sets it."""
        return cls.checked(values)
