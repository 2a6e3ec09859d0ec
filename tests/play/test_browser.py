"""The pages in real Chromium. Any console error, or a request to elsewhere, fails a test."""

import shutil

import pytest
from playwright.sync_api import expect

import gamesenv
from tests.play.browser import CHROMIUM, PHONE, Visitor, chromium, serving
from tests.support import DATA

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="install Chromium")]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    shutil.copytree(DATA / "dqn-format-1", runs / MARKUP)
    with serving("--runs", runs) as address, chromium() as browser:
        yield browser, address


@pytest.fixture
def visitor(site, request):
    visitor = Visitor(*site, *getattr(request, "param", ()))
    yield visitor
    visitor.context.close()
    assert visitor.errors == []


@pytest.mark.parametrize(
    ("game", "opponent"),
    [
        ("Counting-30", "perfect"),
        ("Stones-21", "person"),
        ("Reversi-4x4", "pretrained"),
        ("Tricolore-5x5", "greedy"),
        ("Quoridor-3x3", "mcts:200"),
    ],
)
def test_a_game_is_played_to_its_end_by_clicking(visitor, game, opponent):
    visitor.start(game, "person", opponent)
    visitor.page.get_by_label("Analysis", exact=True).check()
    while not (view := visitor.view())["done"]:
        visitor.click(view["legal"][-1])
    expect(visitor.page.locator(".banner.over strong")).to_have_text(
        gamesenv.load(game).replay(view["record"]).status()
    )


def test_a_wall_is_previewed_placed_and_refused_with_the_reason(visitor):
    page = visitor.page
    visitor.start("Quoridor-5x5", "person", "person", walls=4)
    page.mouse.move(*visitor.spot("a1h"))
    expect(page.locator("rect.preview:not(.refused)")).to_be_visible()
    visitor.click("a1h")
    visitor.click("c1h")
    page.mouse.click(*visitor.spot("d1v"))
    expect(page.locator("#note")).to_have_text("d1v: It would leave Red no way to the goal.")
    expect(page.locator("rect.preview.refused")).to_be_visible()
    assert (visitor.view()["options"], visitor.moves()) == ({"walls": 4}, ["a1h", "c1h"])


def test_undo_stepping_reloading_and_records_keep_the_game(visitor):
    page = visitor.page
    visitor.start("Reversi-8x8", "person", "greedy")
    visitor.click("f5")
    visitor.click(visitor.view()["legal"][0])
    visitor.button("Undo").click()
    expect(page.locator("#moves button")).to_have_count(2)
    before = visitor.moves()
    page.reload()
    expect(page.locator("#status")).to_have_text("Your move, as Black")
    assert visitor.moves() == before
    visitor.button("First position").click()
    expect(page.locator("#board [data-piece]")).to_have_count(4)
    visitor.button("Copy record").click()
    expect(page.locator("#note")).to_have_text("The record is copied.")
    record = page.evaluate("navigator.clipboard.readText()")
    visitor.start("Reversi-8x8", "person", "person")
    visitor.paste(f'[Event "{MARKUP}"] {record}')
    assert visitor.moves() == before


def test_a_disc_goes_white_side_up_and_the_memory_aid_shows_its_back(visitor):
    visitor.start("Tricolore-6x6", "person", "person")
    visitor.click("e3")
    visitor.button("White side up").click()
    move = next(move for move in visitor.view()["legal"] if move.endswith("w"))
    visitor.click(move)
    parts = visitor.page.locator(f"[data-piece={move[:2]}] > *")
    expect(parts).to_have_count(2)
    visitor.page.get_by_label("Memory aid").check()
    expect(parts).to_have_count(3)


def test_a_pass_is_announced_and_the_keyboard_plays(visitor):
    page = visitor.page
    visitor.start("Reversi-4x4", "person", "person")
    visitor.paste("a2 a3 a4 c1 d1")
    page.fill("#typed", "A1")
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_have_text("White played a1.")
    page.locator("#board").press("ArrowUp")
    expect(page.locator("#note")).to_contain_text("b1")
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_have_text("Black played b1. White has no move and passes.")


@pytest.mark.parametrize("visitor", [[PHONE]], indirect=True, ids=["phone"])
def test_on_a_phone_a_wall_takes_two_taps_and_three_agents_reply(visitor):
    page = visitor.page
    visitor.start("Quoridor-9x9-4p", "person", "greedy", "random", "greedy")
    page.touchscreen.tap(*visitor.spot("c6v"))
    expect(page.locator("#note")).to_have_text("c6v: tap again to place it.")
    page.touchscreen.tap(*visitor.spot("c6v"))
    expect(page.locator("#moves button")).to_have_count(4)
    assert (visitor.moves()[0], page.evaluate("document.documentElement.scrollWidth")) == ("c6v", 375)


def test_a_runs_name_stays_text_and_agents_can_be_watched(visitor):
    visitor.start("Stones-21", "random", f"run:{MARKUP}", target=9)
    expect(visitor.page.locator("#status")).to_have_text("Blue wins")
    expect(visitor.page.locator("#seats")).to_contain_text(MARKUP)


def test_evolution_steps_runs_and_resets(visitor):
    page, progress = visitor.page, visitor.page.locator("#progress")
    page.get_by_role("link", name="Evolution").click()
    for button, shown in (("One game", "0: 1 of"), ("One individual", "0: 100 of"), ("One generation", "1: 0 of")):
        visitor.button(button).click()
        expect(progress).to_contain_text(f"Generation {shown}")
    expect(page.locator("#individuals tbody tr")).to_have_count(100)
    visitor.button("Run").click()
    page.wait_for_function("() => Number(document.getElementById('generation').max) > 3")
    visitor.button("Stop").click()
    page.fill("#generation", "1")
    expect(page.locator("#individuals-title")).to_have_text("Individuals of generation 1, by wins")
    page.evaluate("document.querySelector('main').style.display = 'none'; dispatchEvent(new Event('resize'))")
    page.evaluate("document.querySelector('main').style.display = ''")  # Charts without room drew with errors.
    visitor.button("Reset").click()
    expect(progress).to_contain_text("Generation 0: 0 of")
