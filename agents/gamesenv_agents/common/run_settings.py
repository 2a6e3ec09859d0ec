"""How an agent declares its settings. It needs no torch, so that `gamesenv --help` is quick."""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name

if TYPE_CHECKING:
    from gamesenv_agents.agent import Agent

DEFAULT_MINUTES = 2.0


class Settings(BaseModel):
    """Strict fields, each with a description for the manual, and errors in one line."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                raise unknown_name("setting", name, cls.model_fields) from None
            raise GamesenvError(f"{name}: {first['msg'].lower()}, got {short_repr(first['input'])}.") from None

    def given(self, among: type["Settings"]) -> dict[str, Any]:
        """The fields of `among` that were set and not left to their defaults."""
        return self.model_dump(include=set(among.model_fields), exclude_unset=True)


class Length(NamedTuple):
    """How long to train: so many rounds, or so many minutes."""

    rounds: int | None
    minutes: float | None


class RunSettings(Settings):
    """The settings of one agent's training. A subclass adds its own fields, and a field named by `unit`."""

    command: ClassVar[str]
    """What `gamesenv train` calls the agent. It is the name of its entry point."""
    agent_classes: ClassVar[Mapping[str, str]]
    """By the name in a run's config, each `Agent` that these settings can make, as "module:Class"."""
    unit: ClassVar[str]
    """The field, and the agent's counter, that measures training in rounds."""
    baselines: ClassVar[tuple[str, ...]] = ("random",)
    """The players that the agent is evaluated against while it trains."""
    searches: ClassVar[bool] = False
    """Whether the agent searches when it plays, which makes it slow to evaluate."""
    runs_on_ray: ClassVar[bool] = False
    own_code: ClassVar[frozenset[str]] = frozenset()
    """The settings that take an object of the user's in Python, and hold its name."""

    minutes: float | None = Field(None, gt=0, le=1e6, description="Training time; 2 unless a count is given instead")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the agent and its games")
    label: str | None = Field(None, min_length=1, max_length=80, description="What reports call the run")
    init_from: str | None = Field(None, description="Start from the weights of this run folder, or of `pretrained`")
    eval_opponents: list[str] | None = Field(
        None, max_length=16, description="The players that it is evaluated against while it trains"
    )
    eval_games: int | None = Field(None, ge=4, le=100_000, description="Games against each: 200, or 24 with search")

    @classmethod
    def for_new_run(cls, values: Mapping[str, Any]) -> Self:
        """`checked`, with the default length of training."""
        return cls.checked(values if cls.unit in values else {"minutes": DEFAULT_MINUTES, **values})

    @property
    def agent(self) -> str:
        """The key in `agent_classes` of the agent that these settings make."""
        return self.command

    @classmethod
    def agent_class(cls, agent: str) -> "type[Agent]":
        """It is imported only now, since it brings torch."""
        if agent not in cls.agent_classes:
            raise unknown_name("agent", agent, cls.agent_classes)
        found: type[Agent] = pkgutil.resolve_name(cls.agent_classes[agent])
        return found

    @property
    def length(self) -> Length:
        return Length(getattr(self, self.unit), self.minutes)


class TorchRunSettings(RunSettings):
    device: str = Field("cpu", description="A torch device, such as `cuda`")
