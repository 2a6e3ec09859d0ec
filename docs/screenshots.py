"""Takes screenshots of every game and of the evolution page, at desktop and phone width. It needs Chromium.

python -m docs.screenshots FOLDER [GAME...]
"""

import sys
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import gamesenv
from gamesenv.core.openings import random_opening, typical_length
from gamesenv.players.specs import pretrained_run
from tests.play.browser import DESKTOP, PHONE, Visitor, chromium, serving


def midgame(game: gamesenv.Game, agent: str) -> str:
    """The agent's own play after two random moves, up to a turn of seat 0."""
    state, player = random_opening(game.new(0), 2, np.random.default_rng(3)), gamesenv.player(agent, game, 0)
    kept = state
    while not state.done and len(state.history) <= min(typical_length(game) * 0.45, 11 * game.num_players):
        kept, state = state if state.mover == 0 else kept, state.play(player.act(state))
    return " ".join(kept.history)


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with serving() as address, chromium() as browser:
        for width, screen in (("desktop", DESKTOP), ("phone", PHONE)):
            visitor = Visitor(browser, address, screen)
            page = visitor.page
            page.get_by_label("Analysis", exact=True).check()
            for game in map(gamesenv.load, names):
                agent = "pretrained" if pretrained_run(game) else "mcts:200"
                visitor.start(game.name, "person", *[agent] * (game.num_players - 1))
                visitor.paste(midgame(game, agent))
                page.locator("#analysis:not([aria-busy])").wait_for()
                page.evaluate("scrollTo(0, 0)")
                page.wait_for_timeout(500)
                page.screenshot(path=folder / f"{game.name}-{width}.png", full_page=width == "phone")
            visitor.button("New game").click()
            page.locator("#setup[open]:not([aria-busy])").wait_for()
            page.screenshot(path=folder / f"setup-{width}.png")
            page.goto(f"{address}evolution.html")
            for _ in range(12):
                visitor.button("One generation").click()
            expect(page.locator("#progress")).to_contain_text("Generation 12")
            page.screenshot(path=folder / f"evolution-{width}.png", full_page=True)
            if visitor.errors:
                sys.exit("\n".join(visitor.errors))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or gamesenv.names())
