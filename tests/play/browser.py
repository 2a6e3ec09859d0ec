"""A running `gamesenv serve`, and pages that drive it as a person would.

They open in Chromium, or in the Firefox whose path is in GAMESENV_TEST_FIREFOX.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FIREFOX = os.environ.get("GAMESENV_TEST_FIREFOX")
IN_A_BROWSER = [pytest.mark.slow, pytest.mark.skipif(not (FIREFOX or CHROMIUM), reason="install Chromium")]
MARKUP = "<img src=x onerror=alert(1)>"
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 740}, "has_touch": True, "is_mobile": True, "device_scale_factor": 2}
SMALL_PHONE = PHONE | {"viewport": {"width": 320, "height": 568}}
SIDEWAYS = PHONE | {"viewport": {"width": 740, "height": 360}}
expect.set_options(timeout=60_000)  # The first use of a game or a player compiles it.


@contextmanager
def serving(runs, port=0, flags=()):
    command = [sys.executable, "-u", "-m", "gamesenv_train", "serve", "--port", str(port), "--runs", str(runs)]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextmanager
def launched():
    with sync_playwright() as playwright:
        if FIREFOX:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        else:
            yield playwright.chromium.launch(executable_path=CHROMIUM)


def for_this_browser(screen):
    return {name: value for name, value in screen.items() if not (FIREFOX and name == "is_mobile")}


def on(**screens):
    return pytest.mark.parametrize("visitor", list(screens.values()), indirect=True, ids=list(screens))


on_both = on(desktop=DESKTOP, phone=PHONE)


def expect_refusals(visitor):
    """Chromium logs every answer that is not a success."""
    visitor.errors[:] = [error for error in visitor.errors if "Failed to load resource" not in error]


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    return [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious]


class Visitor:
    def __init__(self, browser, address, screen=DESKTOP):
        self.context = browser.new_context(
            **for_this_browser(screen), permissions=[] if FIREFOX else ["clipboard-read", "clipboard-write"]
        )
        self.page, self.address, self.errors = self.context.new_page(), address, []
        self.page.set_default_timeout(60_000)
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: request.url.startswith(address) or self.errors.append(request.url))
        self.page.goto(address)
        self.page.locator("#seats li").first.wait_for(state="attached")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def start(self, game, *seats, **options):
        page, idle = self.page, self.page.locator("#setup[open]:not([aria-busy])")
        self.button("New game").click()
        idle.wait_for()
        page.select_option("#game", game)
        for name, value in options.items():
            field = page.locator(f"#options [name={name}]")
            field.select_option(str(value)) if field.evaluate("f => f.options") else field.fill(str(value))
            field.blur()
        idle.wait_for()
        for select, seat in zip(page.locator("#seating select").all(), seats, strict=True):
            select.select_option(seat)
        self.button("Start").click()
        expect(page.locator("#setup")).to_be_hidden()

    def paste(self, record, side=None):
        """Without a side to play on as, it is only reviewed."""
        self.button("Open a record").click()
        self.page.fill("#record-text", record)
        self.open_record(side)

    def open_record(self, side=None):
        expect(self.page.locator("#record-found")).to_be_visible()
        self.page.select_option("#record-side", "" if side is None else str(side))
        self.button("Open").click()
        expect(self.page.locator("#record")).to_be_hidden()

    def resume(self, game, record, *seats, **options):
        """A game in progress, by the route that the dialogs use."""
        description = {"game": game, "options": options, "record": record, "seats": seats or ["person"] * 2}
        created = self.page.request.post(f"{self.address}api/tables", data=description).json()
        self.page.goto(f"{self.address}#{created['id']}")
        self.page.reload()
        expect(self.page.locator("#moves button")).to_have_count(len(created["moves"]))
        expect(self.page.locator("#title")).to_contain_text(game)

    def lose_once(self, is_wanted):
        """Drop the next request whose path and query `is_wanted` accepts, and return a list that then holds its URL."""
        lost = []

        def handle(route):
            if lost or not is_wanted(route.request.url.partition("/api/")[2]):
                return route.fallback()
            lost.append(route.request.url)
            return route.abort()

        self.page.route("**/api/**", handle)
        return lost

    def seats(self):
        return [seat["id"] for seat in self.view()["seats"]]

    def type(self, move):
        self.page.fill("#typed", move)
        self.page.press("#typed", "Enter")

    def view(self, query=""):
        """Return the server's view of the game's latest position or, with "?resume=true", of the one that is shown."""
        key = self.page.evaluate("location.hash")[1:]
        return self.page.request.get(f"{self.address}api/tables/{key}{query}").json()

    def spot(self, move):
        """On the screen. For a wall, beside its middle, where only it lies."""
        (target,) = [target for target in self.view("?resume=true")["board"]["targets"] if target["move"] == move]
        x, y = target["x"] + 0.4 * target.get("width", 0), target["y"] + 0.4 * target.get("height", 0)
        self.page.locator("#board").scroll_into_view_if_needed()
        script = "([x, y]) => new DOMPoint(x, y).matrixTransform(board.getScreenCTM()).toJSON()"
        point = self.page.evaluate(script, [x, y])
        return point["x"], point["y"]

    def moves(self):
        return [text.partition(".")[2] for text in self.page.locator("#moves button").all_text_contents()]

    def click(self, move):
        """And wait until a person is to move again, or the game is over."""
        played = len(self.moves())
        self.page.mouse.click(*self.spot(move))
        expect(self.page.locator("#moves button").nth(played)).to_be_attached()
        assert self.view()["moves"][played]["move"] == move
        expect(self.page.locator("#status")).not_to_contain_text("thinking")
