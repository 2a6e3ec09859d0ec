"""The base of every agent's settings: strict fields, and errors in one line."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name


class Settings(BaseModel):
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
