"""The review, in a real browser."""

import json

from playwright.sync_api import expect

from gamesenv_train import cli
from tests.play.browser import IN_A_BROWSER, on_both, serious_faults
from tests.support import DATA

pytestmark = IN_A_BROWSER


@on_both
def test_a_review_has_the_solvers_marks_and_the_agents_and_steps_through_them(visitor, capsys):
    page = visitor.page
    path = DATA / "archives" / "one-game.sgf"
    assert cli.run(["analyze", "Reversi-8x8", str(path), "--json", "--last", "16", "--seconds", "60"]) == 0
    (game,) = json.loads(capsys.readouterr().out)["games"]
    plies = [mistake["ply"] for mistake in game["mistakes"]]
    visitor.paste(path.read_text())
    expect(page.locator("#verdict")).to_contain_text("decided the game")
    expect(page.locator("#review-summary")).to_contain_text("and AlphaZero the")
    expect(page.locator("#review-summary")).to_contain_text("Best moves: Black ")
    by_solver = page.locator("#moves .by-solver small").all_text_contents()
    assert by_solver[-len(plies) :] == [f"{ply}." for ply in plies]
    expect(page.locator("#values circle")).to_have_count(page.locator("#moves .mistake").count())

    page.locator("#moves .by-solver").last.click()
    expect(page.locator("#verdict")).to_contain_text("by the solver")
    page.evaluate("scrollTo(0, 0)")
    place = visitor.button("Previous mistake").bounding_box()
    visitor.button("Previous mistake").click()
    expect(page.locator("#status")).to_contain_text(f"After move {plies[-2] - 1}:")
    page.evaluate("scrollTo(0, 0)")
    assert visitor.button("Previous mistake").bounding_box() == place
    for _ in range(7):
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#status")).to_contain_text(f"After move {plies[-2] - 8}:")
    assert serious_faults(page) == []


@on_both
def test_a_player_who_never_leaves_home_is_told_so_and_can_try_again(visitor):
    page = visitor.page
    visitor.resume("Quoridor-9x9", "d1 e8 c1 e7 d1 e6 c1 e5 d1 e4 c1 e3 b1 e2 a1 e1", "person", "level:3")
    visitor.button("Review").click()
    expect(page.locator("#review-summary")).to_contain_text("AlphaZero judged every move")
    expect(page.locator("#verdict b.played")).to_contain_text("Red's")
    expect(page.locator("#verdict")).to_contain_text("by AlphaZero's estimate")
    before = visitor.view()["id"]
    shown = page.locator("#moves [aria-current=true] small").text_content()
    visitor.button("Retry").click()
    expect(page.locator("#status")).to_have_text("Your move, as Red")
    view = visitor.view()
    assert (f"{len(view['moves']) + 1}.", [seat["id"] for seat in view["seats"]]) == (shown, ["person", "level:3"])
    assert len(page.request.get(f"{visitor.address}api/tables/{before}").json()["moves"]) == 16
