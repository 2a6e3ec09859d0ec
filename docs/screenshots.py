"""Takes screenshots of every game and of the other screens, at desktop and phone size. It needs Chromium.

python -m docs.screenshots FOLDER [GAME...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import gamesenv
from gamesenv.core.game.openings import random_opening, typical_length
from tests.play.browser import DESKTOP, PHONE, SIDEWAYS, Visitor, launched, serving
from tests.support import DATA

SCREENS = {"desktop": DESKTOP, "phone": PHONE, "sideways": SIDEWAYS}


def midgame(game: gamesenv.Game) -> str:
    """The pretrained agent's own play after two random moves, up to a turn of seat 0."""
    state = random_opening(game.new(0), 2, np.random.default_rng(3))
    player = gamesenv.player("pretrained@0", game)
    kept = state
    while not state.done and len(state.history) <= min(typical_length(game) * 0.45, 11 * game.num_players):
        if state.mover == 0:
            kept = state
        state = state.play(player.act(state))
    return " ".join(kept.history)


def tour(visitor: Visitor, names: list[str], folder: Path, screen: str) -> None:
    page = visitor.page

    def shoot(name: str, *, whole: bool = False) -> None:
        page.evaluate("scrollTo(0, 0)")
        page.wait_for_timeout(400)
        page.screenshot(path=folder / f"{name}-{screen}.png", full_page=whole)

    for game in map(gamesenv.load, names):
        visitor.resume(game.name, midgame(game), "person", *["level:6"] * (game.num_players - 1))
        if screen == "desktop":
            page.get_by_label("Analysis", exact=True).check()
            page.locator("#analysis[aria-busy=false]").wait_for()
        shoot(game.name)
    visitor.paste((DATA / "archives" / "one-game.sgf").read_text())
    expect(page.locator("#verdict")).to_contain_text("decided the game")
    shoot("review")
    visitor.button("New game").click()
    page.locator("#setup[open]:not([aria-busy])").wait_for()
    shoot("setup")
    page.goto(f"{visitor.address}evolution.html")
    for _ in range(12):
        visitor.button("One generation").click()
    page.wait_for_load_state("networkidle")
    shoot("evolution", whole=True)


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as runs, serving(runs) as address, launched() as browser:
        for screen, settings in SCREENS.items():
            visitor = Visitor(browser, address, settings)
            tour(visitor, names, folder, screen)
            if visitor.errors:
                sys.exit("\n".join(visitor.errors))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or gamesenv.names())
