"""The base of every agent's settings: strict fields, and errors in one line."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from gamesenv.errors import GamesenvError, quoted, unknown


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
                raise unknown("setting", name, cls.model_fields) from None
            raise GamesenvError(f"{name}: {first['msg'].lower()}, got {quoted(first['input'])}.") from None
