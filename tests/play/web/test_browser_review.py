"""The review, in a real browser."""

import json
import re

from playwright.sync_api import expect

import gamesenv
from gamesenv.play.web import views
from gamesenv_train import cli
from tests.play.browser import IN_A_BROWSER, PHONE, expect_refusals, on, on_both, serious_faults
from tests.play.web.test_review import lost_by_luck
from tests.support import DATA, random_game

pytestmark = IN_A_BROWSER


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

    for size in (page.viewport_size, PHONE["viewport"]):
        page.set_viewport_size(size)
        page.locator("#moves .by-solver").last.click()
        expect(page.locator("#status")).to_contain_text(f"After move {plies[-1] - 1}:")
        expect(page.locator("#verdict")).to_contain_text("by the solver")
        page.evaluate("scrollTo(0, 0)")
        place = visitor.button("Previous mistake").bounding_box()
        visitor.button("Previous mistake").click()
        expect(page.locator("#status")).to_contain_text(f"After move {plies[-2] - 1}:")
        page.evaluate("scrollTo(0, 0)")
        assert visitor.button("Previous mistake").bounding_box() == place
        assert serious_faults(page) == []
        for _ in range(7):
            page.keyboard.press("ArrowLeft")
        expect(page.locator("#status")).to_contain_text(f"After move {plies[-2] - 8}:")


@on_both
def test_a_player_who_never_leaves_home_is_told_so_and_can_try_again(visitor):
    page = visitor.page
    visitor.resume("Quoridor-9x9", "d1 e8 c1 e7 d1 e6 c1 e5 d1 e4 c1 e3 b1 e2 a1 e1", "person", "level:3")
    visitor.button("Review").click()
    expect(page.locator("#review-summary")).to_contain_text("AlphaZero judged every move")
    expect(page.locator("#verdict b.played")).to_contain_text("Red's")
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"from \d+% to \d+%, by AlphaZero's estimate"))
    expect(page.locator("#moves button").nth(14)).not_to_have_class(re.compile("mistake"))  # It was lost by then.
    before = visitor.view()["id"]
    shown = page.locator("#moves [aria-current=true] small").text_content()
    visitor.button("Retry").click()
    expect(page.locator("#status")).to_have_text("Your move, as Red")
    view = visitor.view()
    assert (f"{len(view['moves']) + 1}.", [seat["id"] for seat in view["seats"]]) == (shown, ["person", "level:3"])
    assert len(page.request.get(f"{visitor.address}api/tables/{before}").json()["moves"]) == 16


def test_no_move_is_blamed_in_a_game_that_was_lost_already_or_that_luck_decided(visitor):
    page = visitor.page
    visitor.paste('[Format "1"] [Environment "Quoridor-5x5-v0"] c2 c4 c3 c2 c4 c1')
    expect(page.locator("#review-summary")).to_contain_text("The solver judged every move.", timeout=240_000)
    expect(page.locator("#verdict")).to_contain_text("Red was lost from the start against the best play.")
    expect(page.locator("#moves .mistake")).to_have_count(0)

    visitor.paste(lost_by_luck())
    expect(page.locator("#verdict")).to_contain_text("Luck decided the game. The hidden centre went against")


THROWN_AWAY = "1 3 2 1 1 3 1"
"""In Stones with 12 stones, moves 1, 2 and 3 each give away a win. Red, who makes the last of them, loses."""


@on_both
def test_a_retry_keeps_your_side_unless_its_button_says_otherwise(visitor):
    page = visitor.page
    visitor.resume("Stones-21", THROWN_AWAY, "person", "level:4", target=12)
    visitor.button("Review").click()
    expect(page.locator("#verdict")).to_contain_text("Move 3 decided the game.")
    reviewed = page.url

    def back_to(move):
        page.goto(reviewed)
        expect(page.locator("#moves .mistake")).to_have_count(3)
        page.locator("#moves button").nth(move - 1).click()
        expect(page.locator("#moves [aria-current=true] small")).to_have_text(f"{move}.")

    for move in (2, 5):  # Blue's mistake, and a move of Red's without a mark. Blue is to move in both positions.
        back_to(move)
        visitor.button("Retry").dblclick(delay=80)
        expect(page.locator("#status")).to_have_text("Your move, as Red")
        expect(page.locator("#note.refused, #board .better")).to_have_count(0)
        assert visitor.seats() == ["person", "level:4"]
    assert len(page.request.get(f"{visitor.address}api/tables").json()) == 4  # With the first visit's game.

    back_to(3)
    page.mouse.click(*visitor.spot("3"))
    visitor.button("Retry with 3").click()
    expect(page.locator("#moves .mistake")).to_have_count(0)
    assert (visitor.moves()[:3], visitor.seats()) == (["1", "3", "3"], ["person", "level:4"])

    back_to(2)
    page.locator("#verdict .better").get_by_role("button").click()
    visitor.button("Retry as Blue with 2").click()
    expect(page.locator("#moves .mistake")).to_have_count(0)
    assert (visitor.moves()[:2], visitor.seats()) == (["1", "2"], ["level:4", "person"])


def test_a_retry_of_a_pasted_game_has_an_opponent(visitor):
    visitor.resume("Stones-21", "", "person", "level:3", target=12)
    visitor.paste(THROWN_AWAY)
    expect(visitor.page.locator("#verdict")).to_contain_text("Move 3 decided the game.")
    visitor.button("Retry").click()
    expect(visitor.page.locator("#note")).to_contain_text("You play Red against Level 3.")
    assert (visitor.seats(), visitor.moves()) == (["person", "level:3"], ["1", "3"])


@on(phone=PHONE)
def test_a_review_survives_a_lost_request_and_leaves_a_live_game_where_it_is(visitor):
    page = visitor.page
    visitor.resume("Stones-21", "1 3", "person", "level:4", target=12)
    lost = visitor.lose_once(lambda path: path.endswith("/review"))
    visitor.button("Review").click()
    expect(page.locator("#verdict")).to_contain_text(
        "Move 2 cost the most. Mistakes: Red 1, Blue 1.", use_inner_text=True
    )
    expect(page.locator("#note")).to_be_empty()
    page.wait_for_timeout(300)  # A jump would have been requested by now.
    expect(page.locator("#status")).to_have_text("Your move, as Red")
    assert lost
    expect_refusals(visitor)


def test_the_chart_has_a_gap_where_the_analysis_had_no_time(visitor):
    page = visitor.page
    game = gamesenv.load("Reversi-8x8")
    states = random_game(game, 0)[:9]
    answer = views.analysis_json(states, 8, gamesenv.player("mcts:100000000", game), {}, 0.05)
    page.route("**/analysis", lambda route: route.fulfill(json=answer))  # The server's own limit is 10 seconds.
    visitor.resume(game.name, " ".join(states[-1].history))
    page.get_by_label("Analysis", exact=True).check()
    expect(page.locator("#legend")).to_contain_text("a gap at 8 positions that the agent had no time for")
    expect(page.locator("#values .gap")).to_have_count(1)
    expect(page.locator("#values polyline")).to_have_count(0)
