"""A finger on a phone: no tap plays what was not shown first."""

import itertools
import math

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.play.browser import FIREFOX, IN_A_BROWSER, PHONE, SMALL_PHONE, on

pytestmark = IN_A_BROWSER
on_phones = on(large=PHONE, small=SMALL_PHONE)
SHOWN = "() => document.getElementById('confirm').hidden ? null : document.getElementById('place').textContent"
EVENTS_OF_A_TAP = """([clientX, clientY]) => {
  const where = { clientX, clientY, pointerType: "touch", bubbles: true };
  for (const kind of ["pointerdown", "click"]) board.dispatchEvent(new PointerEvent(kind, where));
}"""


class Finger:
    """Taps at places that are given in the board's cells, and notes the moves that the page sends."""

    def __init__(self, visitor):
        self.page = visitor.page
        self.targets = {target["label"]: target for target in visitor.view()["board"]["targets"]}
        self.matrix = self.page.evaluate("() => { const { a, e, f } = board.getScreenCTM(); return [a, e, f]; }")
        self.sent = []
        self.page.on("request", lambda request: request.url.endswith("/move") and self.sent.append(request.url))

    def centre(self, label):
        target = self.targets[label]
        return target["x"] + target.get("width", 0) / 2, target["y"] + target.get("height", 0) / 2

    def tap(self, x, y):
        """Returns the label of the move that is then shown, if any."""
        scale, left, top = self.matrix
        if FIREFOX:  # Playwright cannot tap there.
            self.page.evaluate(EVENTS_OF_A_TAP, [left + scale * x, top + scale * y])
        else:
            self.page.touchscreen.tap(left + scale * x, top + scale * y)
        shown = self.page.evaluate(SHOWN)
        return shown and shown.split(" ", 1)[1]


@on_phones
@pytest.mark.parametrize(
    ("game", "record"),
    [("Quoridor-9x9", "e2 e8 e3 e7 c4h"), ("Reversi-8x8", "f5 d6 c3 d3"), ("Counting-30", "3"), ("Stones-21", "1")],
)
def test_a_tap_near_any_target_plays_nothing_and_shows_a_move_that_is_near(visitor, game, record):
    visitor.resume(game, record)
    finger = Finger(visitor)
    rng = np.random.default_rng(0)
    shown = None
    hits = 0
    for label, target in finger.targets.items():
        for _ in range(1 if target["kind"] == "rect" else 4):
            if shown and finger.targets[shown]["kind"] != "rect":  # A second tap there would be meant.
                visitor.page.evaluate("drop.click()")
            spot = np.add(finger.centre(label), rng.uniform(-0.45, 0.45, 2))
            shown = finger.tap(*spot)
            assert shown is None or math.dist(spot, finger.centre(shown)) < 1.2
            hits += shown is not None
    assert hits >= len(finger.targets) / 2
    assert (finger.sent, len(visitor.view()["moves"])) == ([], len(record.split()))


@on_phones
def test_a_wall_needs_its_button_and_a_pawn_a_second_tap(visitor):
    page = visitor.page
    visitor.resume("Quoridor-9x9", "")
    finger = Finger(visitor)
    x, y = finger.centre("e2")
    assert [finger.tap(x, y + 1), finger.tap(x, y + 1)] == [None, None]  # On one's own pawn.
    beside_groove = 0.41 - 4 / finger.matrix[0]
    assert finger.tap(x + 1 - beside_groove, y - 0.1) == finger.tap(x + 1 - beside_groove, y - 0.1) == "e2v"
    x, y = finger.centre("c6v")
    assert [finger.tap(x, y + 0.3), finger.tap(x, y - 0.9), finger.tap(x, y - 0.9)] == ["c6v", "c7v", "c7v"]
    assert finger.sent == []
    visitor.button("Turn").click()
    visitor.button("Place c7h").click()
    expect(page.locator("#moves button")).to_have_text(["1.c7h"])

    finger = Finger(visitor)
    x, y = finger.centre("e8")
    assert finger.tap(x + 0.1, y - 0.1) == "e8"
    expect(page.locator("circle.preview")).to_be_visible()
    finger.tap(x - 0.1, y + 0.1)
    expect(page.locator("#moves button")).to_have_text(["1.c7h", "2.e8"])


TAP_EVERYWHERE = f"""([points, cancels]) => points.map(([x, y]) => {{
  if (cancels) drop.click();
  const point = new DOMPoint(x, y).matrixTransform(board.getScreenCTM());
  ({EVENTS_OF_A_TAP})([Math.round(point.x), Math.round(point.y)]);
  return ({SHOWN})()?.split(" ")[1];
}})"""
"""Scripted taps, each rounded to a pixel as a real one is. Hundreds of real taps would take too long."""
FACE = list(itertools.product(np.linspace(-0.4, 0.4, 7), repeat=2))
"""A grid of 49 offsets from a square's centre. The square reaches to 0.41."""


@on_phones
def test_a_marked_square_keeps_its_whole_face_and_every_wall_can_still_be_chosen(visitor):
    # Red can jump to either side of Blue, so five squares are marked. With no walls, every groove is refused.
    for record, options in (("e2 e8 e3 e7 e4 e6 e5 e6h", {}), ("", {"walls": 0})):
        visitor.resume("Quoridor-9x9", record, **options)
        finger = Finger(visitor)
        squares = [label for label, target in finger.targets.items() if target["kind"] == "circle"]
        taps = [np.add(finger.centre(square), offset).tolist() for square in squares for offset in FACE]
        assert visitor.page.evaluate(TAP_EVERYWHERE, [taps, True]) == [square for square in squares for _ in FACE]

        walls = [move for move in visitor.view()["legal"] if move not in squares]
        along = {"h": (0.3, 0), "v": (0, 0.3)}
        taps = [np.add(finger.centre(wall), along[wall[-1]]).tolist() for wall in walls]
        assert visitor.page.evaluate(TAP_EVERYWHERE, [taps, True]) == walls
        assert finger.sent == []

    x, y = finger.centre("e2")
    assert finger.tap(x + 0.39, y + 0.39) == "e2"
    finger.tap(x - 0.39, y - 0.39)
    expect(visitor.page.locator("#moves button")).to_have_text(["1.e2"])


@on(phone=PHONE)
def test_a_double_tap_on_a_winning_move_does_not_skip_the_ending(visitor):
    page = visitor.page
    visitor.resume("Quoridor-5x5", "c2 b5 c3 a5 c4 a4", "person", "level:1")
    finger = Finger(visitor)
    finger.tap(*finger.centre("c5"))
    box = visitor.button("Play c5").bounding_box()
    # The second tap goes to whatever is under the finger at the moment when the ending appears.
    page.evaluate(
        """([x, y]) => new MutationObserver((_, observer) => {
          observer.disconnect();
          document.elementFromPoint(x, y).click();
        }).observe(document.getElementById("next-level"), { attributeFilter: ["hidden"] })""",
        [box["x"] + box["width"] - 4, box["y"] + 4],
    )
    visitor.button("Play c5").dblclick()
    expect(page.locator("#status")).to_have_text("Red wins")
    visitor.button("You won. Play level 2").hover()
    assert (visitor.seats(), len(finger.sent)) == (["person", "level:1"], 1)
    expect(page.locator("#note")).to_be_empty()
    visitor.button("You won. Play level 2").dblclick(delay=80)
    expect(page.locator("#seats")).to_contain_text("Level 2")
    assert len(page.request.get(f"{visitor.address}api/tables").json()) == 3  # With the first visit's game.
