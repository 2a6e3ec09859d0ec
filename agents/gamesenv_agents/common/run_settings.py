"""The base classes of an agent's settings. They do not import torch, so that `gamesenv --help` is quick."""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name

if TYPE_CHECKING:
    from gamesenv_agents.agent import Agent

DEFAULT_MINUTES = 2.0


class Settings(BaseModel):
    """Immutable, strictly typed settings. Each field's description appears in the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Return the settings with these values, or raise a one-line `GamesenvError` that names the first bad one."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                raise unknown_name("setting", name, cls.model_fields) from None
            raise GamesenvError(f"{name}: {first['msg'].lower()}, got {short_repr(first['input'])}.") from None

    def given(self, among: type["Settings"]) -> dict[str, Any]:
        """Return the fields of the class `among` that were set explicitly, by name."""
        return self.model_dump(include=set(among.model_fields), exclude_unset=True)


class Length(NamedTuple):
    """The length of training, as a number of rounds or of minutes. The other one is None."""

    rounds: int | None
    minutes: float | None


class RunSettings(Settings):
    """The settings of one agent's training. A subclass adds its own fields, and a field named by `unit`."""

    command: ClassVar[str]
    """The agent's name in `gamesenv train`, which is also the name of its entry point."""
    agent_classes: ClassVar[Mapping[str, str]]
    """The `Agent` classes that these settings can make, as "module:Class", by their names in a run's config."""
    unit: ClassVar[str]
    """The name of the field, and of the agent's counter, that measures training in rounds, such as "steps"."""
    baselines: ClassVar[tuple[str, ...]] = ("random",)
    """The players that the agent is evaluated against while it trains."""
    searches: ClassVar[bool] = False
    """True if the agent searches when it plays, which makes it slow to evaluate."""
    runs_on_ray: ClassVar[bool] = False
    """True if the agent's self-play can be spread over Ray workers."""
    own_code: ClassVar[frozenset[str]] = frozenset()
    """The settings to which Python code may pass an object of the user's. They store only its name."""

    minutes: float | None = Field(
        None, gt=0, le=1e6, description="Minutes to train. The default is 2, unless a count is given"
    )
    seed: int = Field(0, ge=0, lt=2**31, description="The random seed of the agent and its games")
    label: str | None = Field(None, min_length=1, max_length=80, description="The name of the run in reports")
    init_from: str | None = Field(None, description="Start from the weights of this run folder, or of `pretrained`")
    eval_opponents: list[str] | None = Field(
        None, max_length=16, description="The players that the agent is evaluated against during training"
    )
    eval_games: int | None = Field(
        None,
        ge=4,
        le=100_000,
        description="Games against each of `eval_opponents`. The default is 200, or 24 for AlphaZero",
    )

    @classmethod
    def for_new_run(cls, values: Mapping[str, Any]) -> Self:
        """Return the checked settings for a new run. Unless a length is given, it trains for 2 minutes."""
        return cls.checked(values if cls.unit in values else {"minutes": DEFAULT_MINUTES, **values})

    def continued_with(self, changes: Mapping[str, Any]) -> Self:
        """Return the checked settings with which this run goes on after `changes`."""
        return self.checked(self.model_dump() | dict(changes))

    @property
    def agent(self) -> str:
        """The key in `agent_classes` of the agent that these settings make."""
        return self.command

    @classmethod
    def agent_class(cls, agent: str) -> "type[Agent]":
        """Import and return the class for a key of `agent_classes`. The import waits until now, as it loads torch."""
        if agent not in cls.agent_classes:
            raise unknown_name("agent", agent, cls.agent_classes)
        found: type[Agent] = pkgutil.resolve_name(cls.agent_classes[agent])
        return found

    @property
    def length(self) -> Length:
        """The planned length of training."""
        return Length(getattr(self, self.unit), self.minutes)


class TorchRunSettings(RunSettings):
    """The settings of an agent that trains on a torch device."""

    device: str = Field("cpu", description="A torch device, such as `cuda`")
