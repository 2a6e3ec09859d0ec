"""Builds the players for a report's runs, each with the user's code that belongs to that run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gamesenv import Game, GamesenvError, Player
from gamesenv_agents import registry
from gamesenv_agents.common import user_code
from gamesenv_agents.common.user_code import Code
from gamesenv_agents.runs.folders import Run
from gamesenv_train.reports.groups import Group


@dataclass(frozen=True)
class OwnCode:
    """The user's objects for the runs of a report. A run without an entry here looks its objects up by name."""

    by_folder: Mapping[Path, Code] = field(default_factory=dict)
    """The objects of the runs that `train` and `sweep` returned, keyed by each run's resolved path."""
    by_label: Mapping[str, Code] = field(default_factory=dict)
    """The objects of the arms of a sweep that is given by its folder, keyed by each arm's label."""

    def player(self, groups: Sequence[Group], group: Group, run: Run, game: Game) -> Player:
        """Return a player with the weights that `run` holds. The run belongs to `group`, one of the report's `groups`.

        Raises:
            GamesenvError: If the run's agent is not installed, or the user's code for it is missing or ambiguous.
        """
        code = self.by_folder.get(run.path.resolve()) or self.by_label.get(group.settings.get("label", ""), {})
        rule = group.settings.get("selection")
        # A wrong network is refused when it is loaded, but nothing would show that a selection rule is the wrong one.
        if rule and "<" in rule and "selection" not in code and user_code.candidates(rule):
            users = [other for other in groups if other.settings.get("selection") == rule]
            if len(users) > 1:
                raise GamesenvError(
                    f"Several groups have a selection rule called {rule}, so the name does not identify that of "
                    f"{run.path}. Give the report the runs that sweep returned, or the sweep's arms as arms=."
                )
        return registry.player_of(run, game.public, code)
