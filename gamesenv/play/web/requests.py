"""The pydantic models of the request bodies that the pages send."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.games import catalog


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class GameChoice(RequestBody):
    game: str
    options: dict[str, Any] = {}
    """The game's options. The game validates them itself, so that its own error messages are shown."""

    def load(self) -> Game:
        game = catalog.load(self.game, **self.options)
        if game != game.public:
            raise GamesenvError(f"The option {game.secret_option} is for chance to decide here.")
        return game


class Settings(RequestBody):
    """The display settings of one game, which are stored with that game."""

    memory: bool = False
    analysis: bool = False
    analyst: str = Field(default="", max_length=1000)
    review: bool = False
    paused: bool = False


class NewGameRequest(GameChoice):
    seats: list[str] = Field(max_length=4)
    record: str = ""
    names: list[str] = Field(default=[], max_length=4)
    """The players' names from an imported record, by seat."""
    stand_in: str = ""
    """For a record that is opened only to be reviewed, the player that takes the other people's seats in a retry."""
    settings: Settings = Settings()


class TurnRequest(RequestBody):
    plies: int
    """The number of plies that the page knows of. It stops a double click or a second tab from acting twice."""
    line: str = ""
    """The server's hash of those plies, which distinguishes them from another sequence of the same length."""
    move: str = ""
    label: str = ""
    """The move's label as the board shows it. If it is given, `move` is ignored."""
    memory: bool = False


class AnalysisRequest(RequestBody):
    ply: int
    analyst: str


class RetryRequest(RequestBody):
    ply: int
    """The number of plies of this game that the new game starts with."""
    move: str = ""
    """A move to play there at once. The person then takes the seat that is to move."""
