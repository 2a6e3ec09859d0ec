"""Turns a run or an agent into a `Guide`, which tells alpha-beta which moves to try first.

A guide affects only the order of the moves. Whatever it says, and even if it fails, the result is exact.
"""

import logging
import os
import threading
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game
from gamesenv.core.hooks import from_agents
from gamesenv.core.simulator.rows import Rows
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.networks.forward import CompiledNetwork, evaluate_batch
from gamesenv.networks.layers import Vector

Policy = Callable[[Rows], Vector]
"""A function from a batch of one live position to the logit of each action, with the shape (actions,)."""

COMPILED_SECONDS = 4e-6
"""The typical time for one evaluation of a network that is compiled into the search."""
_TIMED_CALLS = 3
_LOGITS_A_VALUE = 10.0
"""The factor that turns a Q-value or a probability into a logit."""
_log = logging.getLogger("gamesenv")


class Guide:
    """The source of advice for a search of one game. Threads may share it.

    Args:
        game: The public game.
        source: A network that is compiled into the search, or a function that the search calls back in Python.
    """

    def __init__(self, game: Game, source: CompiledNetwork | Policy) -> None:
        self.game = game
        self.network = source if isinstance(source, CompiledNetwork) and game.simulator.is_compiled else None
        """The network if the search can run it without returning to Python, and otherwise None."""
        self.has_margin = self.network is not None and self.network.has_margin
        """True if the guide also estimates the final margin."""
        self.callbacks: list[object] = []
        """The C functions whose addresses compiled searches hold. This list keeps them alive."""
        self._policy = partial(_policy_of_evaluator, game, source) if isinstance(source, CompiledNetwork) else source
        self._has_failed = False
        self._lock = threading.Lock()

    def logits(self, rows: Rows) -> Vector:
        """Return the logit of each action for a batch of one live position. They are 0 once the guide has failed."""
        logits = np.zeros(self.game.num_actions, np.float32)
        with self._lock:  # A user's network need not be safe to call from several threads.
            try:
                if not self._has_failed:
                    logits[:] = self._policy(rows)
            except Exception as error:  # An exception cannot pass through the compiled search that called.
                self._has_failed = True
                _warn_of_failure(error)
        return logits

    @cached_property
    def seconds(self) -> float:
        """The time that the guide takes for one position. The search asks it only where that is likely to pay."""
        if self.network is not None:
            return COMPILED_SECONDS
        start = self.game.stack([self.game.start_state(0).public()])
        times = []
        for _ in range(_TIMED_CALLS):
            started = clock()
            self.logits(start)
            times.append(clock() - started)
        return max(min(times), COMPILED_SECONDS)


def _warn_of_failure(error: Exception) -> None:
    _log.warning("gamesenv: The guide failed, so the solver goes on without it. %s: %s", type(error).__name__, error)


def _policy_of_evaluator(game: Game, evaluator: Any, rows: Rows) -> Vector:
    observations, masks = game.simulator.observe(rows)
    if isinstance(evaluator, CompiledNetwork):
        logits, _ = evaluate_batch(game, evaluator, observations, masks)
    elif callable(evaluator):
        logits, _ = evaluator(observations, masks)
    else:  # It is a `PositionEvaluator`.
        logits, _ = evaluator.function(rows, masks)
    first: Vector = logits[0]
    return first


def _policy_of_player(game: Game, player: Any, rows: Rows) -> Vector:
    (opinion,) = player.opinions(game.simulator.states(rows), workers.new_stop())
    logits = np.zeros(game.num_actions, np.float32)
    logits[list(opinion.by_action)] = list(opinion.by_action.values())
    return logits * np.float32(_LOGITS_A_VALUE)


def _player_of(source: Any, game: Game) -> Any:
    if isinstance(source, str | os.PathLike):
        path = None if source == "pretrained" else Path(source)
        # A run that `train` or `sweep` returned carries the user's objects, such as the class of its network.
        return from_agents("load_player")(path, game, {}, None, getattr(source, "code", None))
    if hasattr(source, "for_game") and (hasattr(source, "current_evaluator") or hasattr(source, "learn")):
        return source.for_game(game)
    raise GamesenvError(
        f'A guide is a run folder, "pretrained", an agent such as an AlphaZero, or a GuidedSearch; '
        f"got {short_repr(source)}."
    )


def guide_from(source: Any, game: Game) -> Guide | None:
    """Return the guide that a user named. A network's weights are copied, so later training does not change it.

    Args:
        source: A run folder or an object that stands for one, "pretrained", an agent, a `GuidedSearch`, or None.
        game: The public game that is to be solved.

    Returns:
        The guide, or None if `source` is None or its weights are not finite.

    Raises:
        GamesenvError: If `source` is none of these, cannot be loaded, or was made for another game or other options.
    """
    if source is None:
        return None
    player = _player_of(source, game)
    if not hasattr(player, "current_evaluator"):
        return Guide(game, partial(_policy_of_player, game, player))
    try:
        evaluator = player.current_evaluator()
    except GamesenvError as error:
        _warn_of_failure(error)
        return None
    is_compiled = isinstance(evaluator, CompiledNetwork)
    return Guide(game, evaluator if is_compiled else partial(_policy_of_evaluator, game, evaluator))


def pretrained_guide(game: Game) -> Guide | None:
    """Return the guide of the game's pretrained network if that predicts margins, or else None. It imports torch."""
    if game.changed_options or from_agents("pretrained_run")(game) is None:
        return None
    guide = guide_from("pretrained", game)
    return guide if guide and guide.has_margin else None


def guide_of_margins(game: Game, evaluator: object) -> Guide | None:
    """Return a guide for an evaluator that is a compiled network and predicts margins, and None for any other."""
    return Guide(game, evaluator) if isinstance(evaluator, CompiledNetwork) and evaluator.has_margin else None
