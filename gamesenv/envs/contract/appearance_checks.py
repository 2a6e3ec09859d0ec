"""Checks of how a game is shown to people: its pictures, their marks, and its texts."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from gamesenv.core.drawing.shapes import Circle, Picture, Rect
from gamesenv.core.game import Game
from gamesenv.core.python_games import appearance
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.envs.contract.support import expect, random_states, where

_SMALLEST_REACH = 0.1
"""The distance in board cells within which a click cannot be aimed, however small a mark is."""
_BAR_THICKNESS = 0.3
"""The browser treats a thinner rectangle as a wall, and lets a person turn it to choose between two that cross."""
_ONLY_FOR_KERNELS = ("describe_move", "move_label", "on_the_table", "way_of")


class _Spot:
    """A place where a click does something: the mark of a move, or a piece that can be selected."""

    def __init__(self, shape: Rect | Circle, meaning: str) -> None:
        self.shape = shape
        self.meaning = meaning
        if isinstance(shape, Rect):
            self.x, self.y = shape.x + shape.width / 2, shape.y + shape.height / 2
            self.half_width, self.half_height = shape.width / 2, shape.height / 2
        else:
            self.x, self.y = shape.x, shape.y
            self.half_width = self.half_height = shape.radius

    def covers_centre_of(self, other: "_Spot") -> bool:
        across = abs(other.x - self.x) / max(self.half_width, _SMALLEST_REACH)
        down = abs(other.y - self.y) / max(self.half_height, _SMALLEST_REACH)
        return (max(across, down) if isinstance(self.shape, Rect) else across**2 + down**2) < 1

    def lies_flat(self) -> bool | None:
        """Return whether a wall is horizontal, or None if this is not a wall."""
        is_wall = isinstance(self.shape, Rect) and 2 * min(self.half_width, self.half_height) < _BAR_THICKNESS
        return self.half_width > self.half_height if is_wall else None


def _overlaps(game: Game, picture: Picture) -> Iterator[tuple[str, str]]:
    """Yield the meanings of each two spots that are offered together, and that a click cannot tell apart."""
    offered: dict[tuple[int, str | None], list[_Spot]] = defaultdict(list)
    origins = picture.origins()
    for mark in picture.marks():
        way = game.way_of(mark.move or "")
        if mark.origin in origins and (way, mark.origin) not in offered:
            offered[way, None].append(_Spot(origins[mark.origin], f"the piece {mark.origin!r}"))
        offered[way, mark.origin].append(_Spot(mark, repr(mark.move)))
    for spots in offered.values():
        for one, other in combinations(spots, 2):
            is_covered = one.covers_centre_of(other) or other.covers_centre_of(one)
            if is_covered and one.meaning != other.meaning and {one.lies_flat(), other.lies_flat()} != {True, False}:
                yield one.meaning, other.meaning


def no_method_for_its_appearance_is_ignored(game: Game) -> None:
    if not isinstance(game, appearance.Appearance):
        return
    rules = type(game.definition)
    for name in _ONLY_FOR_KERNELS:
        expect(not hasattr(rules, name), f"only a game with kernels can define {name}. Remove it, or rename it.")
    # `board` is exempt, because it is a natural name for a helper of the rules.
    for name in sorted(set(appearance.METHODS) - game.own_methods - {"board"}):
        default = getattr(PythonGame, name)
        arguments = ", ".join(inspect.signature(default).parameters)
        expect(getattr(rules, name) is default, f"{name} is used only if it is a method {name}({arguments}).")


def the_names_of_moves_fit_the_board(game: Game) -> None:
    if not (isinstance(game, appearance.Appearance) and "board" in game.own_methods):
        return
    if game.grid_view and (ply := game.grid_view.misnamed):
        raise AssertionError(
            f"{ply.after.history[-1]!r} changes other cells than it names, {where(ply.before)}. Files run from left to "
            "right, board must not turn round with the seat to move, and name_moves(seat) can name each seat's moves."
        )


def pictures_keep_their_size_and_offer_the_legal_moves(game: Game) -> None:
    first = game.picture(game.new(0))
    for state in random_states(game, games=2):
        picture = game.picture(state)
        expect((picture.width, picture.height) == (first.width, first.height), f"the size changes {where(state)}.")
        offered = {mark.move for mark in picture.marks()} - {"pass"}
        expect(offered == set(state.legal_moves()) - {"pass"}, f"its shapes stand for {offered} {where(state)}.")


def a_click_tells_the_marks_of_moves_apart(game: Game) -> None:
    for state in random_states(game, games=2):
        picture = game.picture(state)
        origins = picture.origins()
        for mark in picture.marks():
            if mark.origin is not None and mark.origin not in origins:
                raise AssertionError(
                    f"the mark of {mark.move!r} has the origin {mark.origin!r}, but no Rect or Circle has that as its "
                    f"piece {where(state)}."
                )
        for one, other in _overlaps(game, picture):
            raise AssertionError(
                f"the marks of {one} and {other} overlap {where(state)}. Move them apart or, if different pieces make "
                "these moves, give each mark its piece's name as origin."
            )


def diagrams_and_descriptions_are_text(game: Game) -> None:
    expect(isinstance(game.describe_rules(), str), "describe_rules gives no string.")
    for state in random_states(game, games=1):
        texts = {"diagram": game.diagram(state)}
        if state.done:
            texts["describe_ending"] = game.describe_ending(state)
        elif not (mask := state.action_mask()).all():
            texts["refusal"] = game.refusal(state, int(mask.argmin()))
        for name, text in texts.items():
            expect(isinstance(text, str), f"{name} gives no string {where(state)}.")


CHECKS = [
    no_method_for_its_appearance_is_ignored,
    pictures_keep_their_size_and_offer_the_legal_moves,
    the_names_of_moves_fit_the_board,
    a_click_tells_the_marks_of_moves_apart,
    diagrams_and_descriptions_are_text,
]
