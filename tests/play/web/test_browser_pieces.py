"""Moves from one square to another, on the page and in the notebook's widget."""

import pytest
from playwright.sync_api import expect

import gamesenv
from tests.core.python_games.pieces import Pawns
from tests.play.browser import DESKTOP, FIREFOX, IN_A_BROWSER, PHONE, serious_faults, serving
from tests.support import ROOT
from tests.toys import loaded

pytestmark = IN_A_BROWSER
NOTE_ANIMATIONS = """() => {
  const animate = Element.prototype.animate;
  window.animations = [];
  Element.prototype.animate = function (frames, timing) {
    animations.push([this.dataset.piece, frames.transform[0]]);
    return animate.call(this, frames, timing);
  };
}"""
MOUNT_THE_WIDGET = """async ([source, view]) => {
  const { default: widget } = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  let changed;
  const send = async (request) => {
    view = await answer(request);
    changed();
  };
  widget.render({ el: document.body, model: { get: () => view, on: (name, call) => (changed = call), send } });
}"""


@pytest.fixture(scope="module")
def address(runs, tmp_path_factory):
    module = tmp_path_factory.mktemp("games") / "with_pieces.py"
    module.write_text(
        f"import sys\nsys.path.append({str(ROOT)!r})\nfrom tests.core.python_games import pieces\npieces.register()\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAMESENV_GAMES", str(module))
        with serving(runs, flags=["--seconds", "1"]) as address:
            yield address


def press(page, *cells):
    """Click or tap cells of the 5x5 board. They are found from the pieces on a1 and e5, which no test moves."""
    for cell in cells:
        page.locator(".board").scroll_into_view_if_needed()
        low, high = (page.locator(f"[data-piece={corner}]").bounding_box() for corner in ("a1", "e5"))
        x = low["x"] + low["width"] / 2 + (high["x"] - low["x"]) * "abcde".index(cell[0]) / 4
        y = low["y"] + low["height"] / 2 + (high["y"] - low["y"]) * (int(cell[1]) - 1) / 4
        by_finger = page.evaluate("navigator.maxTouchPoints") and not FIREFOX
        (page.touchscreen.tap if by_finger else page.mouse.click)(x, y)


@pytest.mark.parametrize(
    ("visitor", "game"), [(DESKTOP, "DrawnPawns"), (PHONE, "Pawns")], indirect=["visitor"], ids=["desktop", "phone"]
)
def test_a_piece_is_selected_changed_and_dropped_and_then_slides_to_its_target(visitor, game):
    page = visitor.page
    visitor.resume(game, "")
    page.evaluate(NOTE_ANIMATIONS)
    targets = page.locator(".board .target")
    for cell, count in [("b3", 0), ("a2", 2), ("b2", 3), ("b2", 0), ("c2", 3), ("e3", 0), ("c4", 0), ("b2", 3)]:
        press(page, cell)
        expect(targets).to_have_count(count)
    expect(page.locator("#note")).to_have_text("b2 is selected. Choose its move: b2a3, b2b3, b2c3.")
    assert visitor.view()["moves"] == []
    press(page, "b3")
    expect(page.locator("#moves button")).to_have_text(["1.b2b3"])
    press(page, "c4", "b3")
    expect(page.locator("#moves button")).to_have_text(["1.b2b3", "2.c4b3"])
    visitor.button("Undo").click()
    expect(page.locator("#moves button")).to_have_count(1)
    slides = [each for each in page.evaluate("animations") if "translate" in each[1]]
    assert slides == [["b3", "translate(0px, 1px)"], ["b3", "translate(1px, -1px)"], ["c4", "translate(-1px, 1px)"]]


def test_the_keys_select_a_piece_and_the_note_says_each_step(visitor):
    page = visitor.page
    visitor.resume("NamedPawns", "")
    steps = [
        ("ArrowRight", "a2: Enter selects this piece."),
        ("Enter", "a2a3: Enter plays it, and Escape cancels. a2 is selected. Choose its move: a2a3, a2b3."),
        ("Escape", "a2: Enter selects this piece."),
        ("ArrowRight", "b2: Enter selects this piece."),
        ("Enter", "b2a3: Enter plays it"),
        ("ArrowRight", "b2b3: Enter plays it"),
    ]
    for key, note in steps:
        page.press("#board", key)
        expect(page.locator("#note")).to_contain_text(note)
    assert serious_faults(page) == []
    page.press("#board", "Enter")
    expect(page.locator("#moves button")).to_have_text(["1.b2b3"])
    visitor.type("c4-c3")
    expect(page.locator("#moves button")).to_have_text(["1.b2b3", "2.c4c3"])


def test_a_hint_a_review_and_the_analysis_show_which_piece_moves(visitor):
    page = visitor.page
    visitor.resume("NamedPawns", "b2b3 c4c3 a2a3 c3d2 e2e3")
    visitor.button("Hint").click()
    expect(page.locator("#note")).to_contain_text("Hint: d2")  # Only this pawn wins at once.
    expect(page.locator(".arrow.better")).to_have_count(1)
    page.check("#analyse")
    expect(page.locator(".badge")).to_have_count(len(visitor.view()["board"]["origins"]))
    press(page, "d2")
    expect(page.locator(".badge")).to_have_count(2)
    press(page, "e1")
    expect(page.locator("#status")).to_have_text("Black wins")
    visitor.button("Review").click()
    expect(page.locator(".arrow.played, .arrow.better")).to_have_count(2)


def test_a_click_on_overlapping_marks_plays_neither_move(visitor):
    visitor.resume("OverlappingPawns", "")
    press(visitor.page, "b2", "b3")
    expect(visitor.page.locator("#note")).to_contain_text("cannot choose between a2b3 and b2b3 and c2b3")
    assert visitor.view()["moves"] == []


def test_tabs_lead_to_each_of_hundreds_of_buttons(visitor):
    page = visitor.page
    visitor.resume("Numbers", "")
    for label in ("54...", "324...", "361"):
        page.locator("#board").get_by_text(label, exact=True).click()
    expect(page.locator("#moves button")).to_have_text(["1.361"])


def test_the_widget_moves_the_selected_piece(browser):
    board = gamesenv.widget(loaded(Pawns), None)

    def answer(request):
        board._answer(board, request, [])
        return board.view

    with browser.new_context() as context:
        page = context.new_page()
        page.expose_function("answer", answer)
        page.add_style_tag(content=board._css)
        page.evaluate(MOUNT_THE_WIDGET, [board._esm, board.view])
        press(page, "a2", "b2")
        expect(page.locator(".board .target")).to_have_count(3)
        press(page, "b3")
        expect(page.get_by_role("status")).to_contain_text("Red played b2b3.")
        for key in ("ArrowUp", "Enter", "Enter"):
            page.press(".board", key)
        expect(page.get_by_role("status")).to_contain_text("Blue played a4b3.")
    assert board.state.history == ("19", "27")  # Blue counts a4 as cell 9, and 3 * 9 is its step towards the b file.


def test_the_widget_gives_a_marked_square_its_whole_face(browser):
    board = gamesenv.widget("Quoridor-9x9", None)
    (target,) = [target for target in board.view["board"]["targets"] if target["move"] == "e2"]
    tap = """([x, y]) => {
      const root = document.querySelector(".board");
      const { x: clientX, y: clientY } = new DOMPoint(x, y).matrixTransform(root.getScreenCTM());
      const where = { clientX, clientY, pointerType: "touch" };
      for (const kind of ["pointerdown", "click"]) root.dispatchEvent(new PointerEvent(kind, where));
    }"""
    with browser.new_context() as context:
        page = context.new_page()
        page.add_style_tag(content=board._css)
        page.evaluate(MOUNT_THE_WIDGET, [board._esm, board.view])
        page.evaluate(tap, [target["x"] + 0.38, target["y"] - 0.38])
        expect(page.get_by_role("button", name="Play e2", exact=True)).to_be_visible()
