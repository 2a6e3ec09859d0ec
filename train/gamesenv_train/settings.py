"""The settings of `gamesenv train`, and where they come from: defaults, then a file, then flags."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from gamesenv.core.errors import GamesenvError
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.genetic.settings import GeneticSettings
from gamesenv_agents.settings import Settings
from gamesenv_train.texts import decode, read_limited

MAX_FILE_BYTES = 1_000_000
DEFAULT_MINUTES = 2.0
_Width = Annotated[int, Field(ge=1, le=4096)]


class Length(NamedTuple):
    rounds: int | None
    minutes: float | None


class RunSettings(Settings):
    unit: ClassVar[str]
    """The setting, and the agent's counter, that measure training other than by time."""

    minutes: float | None = Field(None, gt=0, le=1e6, description="Training time; 2 unless a count is given instead")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the agent and its games")

    @property
    def length(self) -> Length:
        return Length(getattr(self, self.unit), self.minutes)


class TorchRunSettings(RunSettings):
    device: str = Field("cpu", description="A torch device, such as `cuda`")


class DQNSettings(TorchRunSettings):
    unit = "steps"
    steps: int | None = Field(None, ge=1, le=10**12, description="Steps instead of time; a seed then repeats the run")
    recipe: Literal["default", "duel"] = Field("default", description="`duel` trains one DQN for each seat")
    opponent: str = Field("random", description="A player spec, or `self` for a pool of snapshots")
    opening_plies: int | None = Field(
        None,
        ge=0,
        le=10_000,
        description="Up to this many random first moves: 0; 2 in self-play; in a duel 60% of a random game, at most 12",
    )
    pool_size: int = Field(3, ge=1, le=1000, description='Snapshots kept for `opponent = "self"`')
    snapshot_every: int = Field(4000, ge=1, description="Steps between snapshots")
    pool_noise: float = Field(0.3, ge=0, le=1, description="The chance that a snapshot moves at random")
    envs: int = Field(64, ge=1, le=4096, description="Games played side by side; one update follows a step of all")
    layers: list[_Width] = Field([256, 128], max_length=16, description="Widths of the hidden layers")
    channels: list[_Width] = Field([], max_length=16, description="3x3 convolutions in front of them")
    double: bool = Field(False, description="Double DQN targets")
    dueling: bool = Field(True, description="A value and advantages instead of plain Q")
    augment: bool = Field(True, description="Replay transitions under the symmetries of the start")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="Adam's first rate; it falls to a hundredth")
    batch_size: int = Field(256, ge=1, le=65_536, description="Transitions in an update")
    buffer_size: int = Field(100_000, ge=1, le=10**8, description="Transitions kept for replay")
    learning_starts: int = Field(1000, ge=0, description="Steps of random play before the first update")
    gamma: float = Field(0.99, ge=0, le=1, description="Discount")
    target_update_interval: int = Field(2000, ge=1, description="Steps between copies to the target network")
    exploration_fraction: float = Field(0.3, gt=0, le=1, description="Share of training over which exploration falls")
    exploration_final_eps: float = Field(0.2, ge=0, le=1, description="Chance of a random move after that")
    threads: int = Field(1, ge=1, le=1024, description="Torch threads; more pay only for large networks")


class AlphaZeroRunSettings(TorchRunSettings, AlphaZeroSettings):
    unit = "iterations"
    iterations: int | None = Field(None, ge=1, le=10**9, description="Instead of time; a seed then repeats the run")


class GeneticRunSettings(RunSettings, GeneticSettings):
    unit = "generations"
    generations: int | None = Field(None, ge=1, le=10**9, description="Instead of time; a seed then repeats the run")
    opponent: str | None = Field(None, description="A player spec: `random`, or `greedy` on the larger boards")


def read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(read_limited(path, MAX_FILE_BYTES), path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GamesenvError(f"The config {path} is not TOML: {error}.") from None


def merged(file: Mapping[str, Any], flags: Mapping[str, Any], count: str) -> dict[str, Any]:
    """Flags that are None were not given. A length of training, in minutes or as `count`, replaces the file's."""
    given = {name: value for name, value in flags.items() if value is not None}
    lengths = {"minutes", count}
    values = {name: value for name, value in file.items() if name not in lengths or not lengths & given.keys()} | given
    if lengths <= values.keys():
        raise GamesenvError(f"Give minutes or {count}, not both.")
    return values


def _timed(values: dict[str, Any], count: str) -> dict[str, Any]:
    return values if count in values else {"minutes": DEFAULT_MINUTES} | values


def for_dqn(file: Mapping[str, Any], flags: Mapping[str, Any]) -> DQNSettings:
    values = _timed(merged(file, flags, "steps"), "steps")
    if values.get("recipe") == "duel" and values.setdefault("opponent", "self") != "self":
        raise GamesenvError(f"In a duel the DQNs play each other, so leave out the opponent {values['opponent']!r}.")
    return DQNSettings.checked(values)


def for_alphazero(file: Mapping[str, Any], flags: Mapping[str, Any]) -> AlphaZeroRunSettings:
    """Only the fields that were set count: the agent has defaults of its own for each game."""
    return AlphaZeroRunSettings.checked(_timed(merged(file, flags, "iterations"), "iterations"))


def for_genetic(file: Mapping[str, Any], flags: Mapping[str, Any]) -> GeneticRunSettings:
    """Likewise, and the length of training waits for the genome too."""
    return GeneticRunSettings.checked(merged(file, flags, "generations"))
