"""Chooses the exact method for a position, both for `Solver` and for timed play.

The first of these that applies is used:

1. The game's own `Tablebase`, which a game that can repeat positions may provide.
2. The graph of the whole game, if `Solver` has found that the game is small.
3. Alpha-beta on the final margin, in a game with a `Scoring`, once no secret is left.
4. Alpha-beta from the rules alone, for two players without chance.
5. The graph of all positions that can follow. Timed play gives no time to this.
"""

from gamesenv.core.game import Game, State
from gamesenv.search.exact.guides import Guide
from gamesenv.search.exact.methods.base import Method
from gamesenv.search.exact.methods.graph_method import GraphMethod, WholeGameMethod
from gamesenv.search.exact.methods.margin_method import MarginMethod
from gamesenv.search.exact.methods.rules_method import RulesMethod
from gamesenv.search.exact.methods.tablebase_method import TablebaseMethod


class Chooser:
    """The exact methods of one game, with their tables.

    Args:
        game: The game.
        memory: The limit for each method's tables, in bytes.
        rules_share: The share of that limit that the alpha-beta from the rules takes.
        guide: The guide of the alpha-beta on the margin in timed play. `Solver` passes its guide with each call.
        threads: The number of threads of that alpha-beta in timed play.
    """

    def __init__(
        self,
        game: Game,
        memory: float,
        *,
        rules_share: float = 1.0,
        guide: Guide | None = None,
        threads: int = 1,
    ) -> None:
        tablebase = game.tablebase()
        self.has_tablebase = tablebase is not None
        self.whole_game = WholeGameMethod(game, memory)
        self.methods: list[Method] = [
            self.whole_game if tablebase is None else TablebaseMethod(game, memory, tablebase)
        ]
        """The methods in order of preference. The last one applies to every position."""
        if game.scoring:
            self.methods.append(MarginMethod(game, memory, game.scoring, guide, threads))
        self.methods += [RulesMethod(game, rules_share * memory), GraphMethod(game, memory)]

    def method_for(self, state: State) -> Method:
        """Return the preferred method for a live, public position."""
        return next(method for method in self.methods if method.applies_to(state))
