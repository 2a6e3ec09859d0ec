"""`from_pettingzoo`, and the `ExternalGame` that it returns."""

import math
import uuid
from collections.abc import Hashable
from typing import Any, ClassVar

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.python_games.interpreted_game import InterpretedGame, InterpretedState
from gamesenv.envs.aec import GameAECEnv
from gamesenv.envs.external.positions import CANNOT_GO_BACK, ExternalRules, Position

_PROCESS = uuid.uuid4().int
_TOLERANCE = 1e-6


class ExternalGame(InterpretedGame):
    """A game whose rules are those of an external environment.

    Two such games are equal if they were made from the same environment object, with the same attributes.
    """

    most_positions_held: ClassVar[int] = 10_000
    plays_one_game_at_a_time = True
    layout = None
    definition: ExternalRules
    source: Any = None
    """The caller's environment. The game's identity uses its `id`, which this reference keeps from being reused."""

    def __init__(self, name: str, definition: ExternalRules, token: Hashable, largest_return: float) -> None:
        self.definition = definition
        self._token = token
        self.largest_return = largest_return
        self.hides_chance = definition.findings.has_chance
        self.observation_bounds = definition.observation_bounds
        super().__init__(ExternalRules, name, {}, {})
        self._key = (name, token, largest_return)

    @classmethod
    def of(cls, env: Any, largest_return: float = math.inf) -> "ExternalGame":
        """Make a game of `env`. If its positions cannot be restored, the game can only be played forwards."""
        name = str(getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__)
        rules = ExternalRules(env)
        game = cls(name, rules, (_PROCESS, id(env), rules.fingerprint()), largest_return)
        game.source = env
        return game

    def renamed(self, name: str) -> "ExternalGame":
        """Return a game with the same rules and environment under another name."""
        game = ExternalGame(name, self.definition, self._token, self.largest_return)
        game.source = self.source
        return game

    def make_definition(self) -> ExternalRules:
        return self.definition

    def describe_rules(self) -> str:
        return ""

    def returns_at_limit(self, position: Position) -> tuple[float, ...]:
        """Return each seat's rewards so far, as the result of a game that reaches the ply limit."""
        return position.view.rewards

    def start_state(self, secret: int) -> State:
        return InterpretedState(self, self.definition.start_from(secret if self.hides_chance else 0))

    def state_of(self, env: Any) -> State:
        """Return the state that a running environment is in. Raise `GamesenvError` if it cannot be copied."""
        return InterpretedState(self, self.definition.position_of(env))

    def __reduce__(self) -> tuple[Any, ...]:
        return ExternalGame, (self.name, self.definition, self._token, self.largest_return)


def from_pettingzoo(env: Any) -> Game:
    """Make a `Game` of a turn-based PettingZoo environment with action masks, together with its wrappers.

    The game plays on a copy that has all the attributes which `env` has now. It plays some trial games first.
    If they show chance or hidden information, searching players, the solver and `grade` refuse the game, since
    they would see what no seat can.

    Args:
        env: An AEC environment with Discrete actions and returns from -1 to 1. Either `reset(seed)` and the same
            actions must repeat a game, or its attributes must be picklable.

    Returns:
        The game. For one of gamesenv's own unwrapped environments, this is the game that it already plays.

    Raises:
        GamesenvError: If `env` does not meet these requirements.

    Examples:
        >>> import pettingzoo  # Its tic-tac-toe needs pygame, which is in the extra `human`.
        >>> game = gamesenv.from_pettingzoo(pettingzoo.make("aec", "classic/tictactoe-v3"))
        >>> game.replay([0, 3, 1, 4, 2]).returns
        (1.0, -1.0)
    """
    if type(env) is GameAECEnv:  # A subclass may have other rules.
        return env.game
    if not hasattr(env, "agent_iter"):
        raise GamesenvError(f"Expected a PettingZoo AEC environment, got {short_repr(env)}.")
    game = ExternalGame.of(env, largest_return=1.0)
    findings = game.definition.findings
    if not (findings.repeats or findings.copies):
        raise GamesenvError(CANNOT_GO_BACK)
    if findings.largest_return > 1 + _TOLERANCE:
        raise GamesenvError(f"A game needs returns from -1 to 1, got {findings.largest_return:g}. Scale the rewards.")
    return game
