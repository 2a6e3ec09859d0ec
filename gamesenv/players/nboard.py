"""An outside Othello engine that speaks version 2 of NBoard's protocol on its standard streams."""

import re

from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed
from gamesenv.players.engine_process import EnginePlayer, EngineProcess

DEFAULT_DEPTH = 8
_MAX_DEPTH = 60


class NBoardPlayer(EnginePlayer):
    """A player that asks an NBoard engine. `command` may end in `@DEPTH` to set the engine's search depth."""

    def __init__(self, game: Game, command: str, seed: Seed = None) -> None:
        if game.gtp_size is None:
            raise GamesenvError(f"nboard engines play Reversi, not {game}.")
        self.depth = DEFAULT_DEPTH
        if with_depth := re.fullmatch(r"(.*)@(\d{1,9})\s*", command, re.DOTALL):
            command = with_depth[1]
            self.depth = checked_int("The depth of an nboard engine", int(with_depth[2]), 1, _MAX_DEPTH)
        super().__init__(game, command, seed)

    @property
    def plays_one_game_at_a_time(self) -> bool:
        return True  # An engine keeps its hash table.

    def _greet(self, engine: EngineProcess) -> None:
        engine.tell("nboard 2")
        engine.tell(f"set depth {self.depth}")

    def _ask_move(self, engine: EngineProcess, state: State) -> str:
        *rows, mover = state.text().replace("X", "*").split()
        size = self.game.gtp_size
        engine.tell(f"set game (;GM[Othello]PC[gamesenv]TI[15:00]TY[{size}]BO[{size} {''.join(rows)} {mover}];)")
        next(line for line in engine.ask("ping 1") if line.startswith("pong"))
        answer = next(line for line in engine.ask("go") if line.startswith("==="))
        move = re.split(r"[/\s]", answer.removeprefix("===").strip())[0]
        return move.lower()
