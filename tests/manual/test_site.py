"""The built manual, opened from disk in a browser that has no network."""

import re
import sys

from playwright.sync_api import expect

from tests.play.browser import DESKTOP, IN_A_BROWSER, PHONE, launched
from tests.support import ROOT, run

pytestmark = IN_A_BROWSER

FIRST_RESULTS = {
    "tic-tac-toe": "your-game",
    "train Quoridor": "games/quoridor",
    "exploitability": "glossary",
    "add my own game": "your-game",
    "train Reversi": "games/reversi",
    "what is MCTS": "glossary",
    "resume training": "runs",
    "continue training": "runs",
    "hyperparameters": "runs",
    "save a picture": "players",
    "grade my agent": "grading",
    "install": "install",
    "PPO": "libraries",
}


def first_result(page, query):
    """Empty the search box, enter a query, and return the link of the first result."""
    box, links = page.get_by_role("textbox", name="Search"), page.locator(".md-search-result__link")
    box.fill("")
    box.press("End")  # The theme searches when a key is released.
    expect(links).to_have_count(0)
    box.fill(query)
    box.press("End")
    return links.first


def test_search_is_in_view_and_finds_the_right_page_first_with_nothing_fetched(tmp_path):
    run(sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path, cwd=ROOT)
    site, errors, fetched = tmp_path.as_uri(), [], []
    with launched() as browser:
        page = browser.new_context(**DESKTOP, offline=True).new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{site}/index.html")
        for query, name in FIRST_RESULTS.items():
            expect(first_result(page, query), query).to_have_attribute("href", re.compile(f"/docs/{name}.html"))

        first_result(page, "tic-tac-toe").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Add your own game")
        page.get_by_role("heading", name="What the agents learn from").scroll_into_view_if_needed()
        expect(page.get_by_role("textbox", name="Search")).to_be_in_viewport()

        page.set_viewport_size(PHONE["viewport"])
        page.locator(".md-header__button[for=__search]").click()
        expect(first_result(page, "train Quoridor")).to_contain_text("Quoridor")
    assert errors == []
    assert [address for address in fetched if not address.startswith((site, "blob:", "data:"))] == []
