"""What a page may send."""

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
    """The game checks them, in its own words."""

    def load(self) -> Game:
        game = catalog.load(self.game, **self.options)
        if game != game.public:
            raise GamesenvError(f"The option {game.secret_option} is for chance to decide here.")
        return game


class Settings(RequestBody):
    """How a page shows a game. They are stored with it."""

    memory: bool = False
    analysis: bool = False
    analyst: str = Field(default="", max_length=1000)
    review: bool = False
    paused: bool = False


class NewGameRequest(GameChoice):
    seats: list[str] = Field(max_length=4)
    record: str = ""
    names: list[str] = Field(default=[], max_length=4)
    """Of the players in a record."""
    settings: Settings = Settings()


class TurnRequest(RequestBody):
    plies: int
    """How long the page takes the game to be, so that a double click or a second tab changes nothing twice."""
    line: str = ""
    """The server's name for those moves, which tells them from others that are as many."""
    move: str = ""
    label: str = ""
    """The move as the board shows it, in place of its name."""
    memory: bool = False


class AnalysisRequest(RequestBody):
    ply: int
    analyst: str


class RetryRequest(RequestBody):
    ply: int
    """The new game has so many plies of this one."""
