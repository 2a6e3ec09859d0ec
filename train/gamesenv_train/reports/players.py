"""The players of a report's runs, each with the user's code that belongs to that run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gamesenv import Game, GamesenvError, Player
from gamesenv_agents import registry
from gamesenv_agents.common import user_code
from gamesenv_agents.common.user_code import Code
from gamesenv_train.reports.groups import Group, Member


@dataclass(frozen=True)
class OwnCode:
    """The user's objects for the runs of a report. A run that has none here looks for them by name."""

    by_folder: Mapping[Path, Code] = field(default_factory=dict)
    """By resolved path, for the runs that `train` and `sweep` returned."""
    by_label: Mapping[str, Code] = field(default_factory=dict)
    """For the arms of a sweep that is given by its folder."""

    def of(self, group: Group, member: Member) -> Code:
        return self.by_folder.get(member.path.resolve()) or self.by_label.get(group.settings.get("label", ""), {})

    def player(self, groups: Sequence[Group], group: Group, member: Member, game: Game, steps: int | None) -> Player:
        """Load one run of `group`, which is among the report's `groups`, with its weights after `steps` or its last."""
        code = self.of(group, member)
        rule = group.settings.get("selection")
        # A wrong network is refused when it is loaded, but nothing would show that a selection rule is the wrong one.
        if rule and "<" in rule and "selection" not in code and user_code.candidates(rule):
            users = [other for other in groups if other.settings.get("selection") == rule]
            if len(users) > 1:
                raise GamesenvError(
                    f"Several groups have a selection rule called {rule}, so the name does not identify that of "
                    f"{member.path}. Give the report the runs that sweep returned, or the sweep's arms as arms=."
                )
        return registry.load_player(member.path, game.public, {}, steps, code)
