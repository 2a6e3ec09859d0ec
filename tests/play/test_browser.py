"""The pages in real Chromium. Any console error, or a request to elsewhere, fails a test."""

import json
import shutil
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import gamesenv
from gamesenv_train import cli
from tests.play.browser import CHROMIUM, DESKTOP, PHONE, SIDEWAYS, Visitor, chromium, serving
from tests.support import DATA, random_game

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="install Chromium")]
MARKUP = "<img src=x onerror=alert(1)>"
REFUSED = "Failed to load resource"
"""Chromium logs every answer that is not a success."""


def on(**screens):
    return pytest.mark.parametrize("visitor", list(screens.values()), indirect=True, ids=list(screens))


on_both = on(desktop=DESKTOP, phone=PHONE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    shutil.copytree(DATA / "dqn-format-1", folder / MARKUP)
    return folder


@pytest.fixture(scope="module")
def address(runs):
    with serving(runs) as address:
        yield address


@pytest.fixture
def visitor(browser, address, runs, request):
    shutil.rmtree(runs / ".serve", ignore_errors=True)  # So that each test is a first visit.
    visitor = Visitor(browser, address, getattr(request, "param", DESKTOP))
    yield visitor
    visitor.context.close()
    assert visitor.errors == []


def expect_refusals(visitor):
    visitor.errors[:] = [error for error in visitor.errors if REFUSED not in error]


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    return [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious]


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
def test_a_game_is_played_to_its_end_by_clicking_and_says_why_it_ended(visitor, game, opponent):
    visitor.start(game, "person", opponent)
    visitor.page.get_by_label("Analysis", exact=True).check()
    while not (view := visitor.view())["done"]:
        visitor.click(view["legal"][-1])
    end = gamesenv.load(game).replay(view["record"])
    expect(visitor.page.locator(".banner.over strong")).to_have_text(end.status())
    expect(visitor.page.locator("#news")).to_have_text(end.game.describe_ending(end))


@on_both
def test_a_first_visit_is_gentle_and_has_rules_a_hint_and_a_next_level(visitor):
    page = visitor.page
    assert [seat["id"] for seat in visitor.view()["seats"]] == ["person", "level:1"]
    visitor.start("Stones-21", "person", "level:1", target=3)
    visitor.button("Rules").click()
    expect(page.locator("#rules-text")).to_contain_text("3 stones")
    visitor.button("Close").click()
    visitor.button("Hint").click()
    expect(page.locator("#note")).to_contain_text("Hint: ")
    expect(page.locator("#board .better")).to_have_count(1)
    visitor.click("2")
    visitor.button("You won. Play level 2").click()
    expect(page.locator("#seats")).to_contain_text("Level 2")
    assert visitor.view()["options"] == {"target": 3}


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


@on_both
def test_undo_redo_and_a_copied_record_that_brings_its_own_game(visitor):
    page = visitor.page
    visitor.start("Quoridor-5x5", "person", "greedy", walls=2)
    visitor.click("c2")
    before = visitor.moves()
    visitor.button("Undo").click()
    expect(page.locator("#moves button")).to_have_count(0)
    visitor.button("Redo").click()
    expect(page.locator("#moves button")).to_have_count(2)
    visitor.button("Copy record").click()
    expect(page.locator("#copied")).to_have_text("The record is copied.")
    record = page.evaluate("navigator.clipboard.readText()")
    visitor.start("Reversi-8x8", "person", "person")
    expect(page.locator("#copied")).to_be_empty()
    visitor.paste(f'[Red "{MARKUP}"] {record}')
    expect(page.locator("#seats")).to_contain_text(MARKUP)
    assert (visitor.moves(), visitor.view()["options"], visitor.view()["agentToMove"]) == (before, {"walls": 2}, False)


@on_both
def test_a_bad_paste_changes_nothing_and_an_uploaded_file_opens(visitor):
    page = visitor.page
    visitor.resume("Reversi-6x6", "b3")
    before = visitor.view()["id"]
    for text in ("", '{"name": "bob"}', "1-0"):
        visitor.button("Open a record").click()
        page.fill("#record-text", text)
        visitor.button("Open").click()
        expect(page.locator("#record .error")).not_to_be_empty()
        visitor.button("Cancel").click()
    assert (visitor.view()["id"], visitor.moves()) == (before, ["b3"])
    visitor.button("Open a record").click()
    page.set_input_files("#record-file", DATA / "archives" / "margin-after-space.txt")
    visitor.open_record()
    expect(page.locator("#title")).to_have_text("Reversi-8x8")
    visitor.button("Games").click()
    page.locator("#recent-list button", has_text="Reversi-6x6").first.click()
    expect(page.locator("#moves button")).to_have_text(["1.b3"])
    expect_refusals(visitor)


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_game_and_the_place_in_it_outlive_the_server_and_the_tab(browser, screen, tmp_path):
    with serving(tmp_path) as address:
        visitor = Visitor(browser, address, screen)
        visitor.resume("Tricolore-6x6", "e3")
        visitor.page.get_by_label("Memory aid").check()
        move = visitor.view()["legal"][0]
    with serving(tmp_path, urlsplit(address).port):
        visitor.type(move)
        expect(visitor.page.locator("#moves button")).to_have_count(2)
        visitor.button("One move back").click()
        expect(visitor.page.locator("#status")).to_contain_text("After move 1")
        visitor.context.close()
    with serving(tmp_path) as address:
        visitor = Visitor(browser, address, screen)
        expect(visitor.page.locator("#status")).to_contain_text("After move 1")
        expect(visitor.page.get_by_label("Memory aid")).to_be_checked()
        assert (visitor.moves(), visitor.errors) == (["e3", move], [])
        visitor.context.close()


def test_a_new_game_in_one_tab_leaves_the_other_as_it_is(visitor):
    visitor.resume("Reversi-8x8", "f5 d6")
    other = visitor.context.new_page()
    other.goto(visitor.page.url)
    visitor.click("c3")
    visitor.start("Stones-21", "person", "person")
    other.reload()
    expect(other.locator("#moves button")).to_have_text(["1.f5", "2.d6", "3.c3"])


@on_both
def test_a_review_marks_what_analyze_finds_and_steps_through_it(visitor, capsys):
    page = visitor.page
    path = DATA / "archives" / "one-game.sgf"
    assert cli.run(["analyze", "Reversi-8x8", str(path), "--json"]) == 0
    (game,) = json.loads(capsys.readouterr().out)["games"]
    plies = [mistake["ply"] for mistake in game["mistakes"]]
    visitor.paste(path.read_text())
    expect(page.locator("#verdict")).to_contain_text(f"Mistake 1 of {len(plies)}")
    assert page.locator("#moves .mistake small").all_text_contents() == [f"{ply}." for ply in plies]
    expect(page.locator("#values circle")).to_have_count(len(plies))
    expect(page.locator("#verdict")).to_contain_text("disc")
    place = visitor.button("Next mistake").bounding_box()
    visitor.button("Next mistake").click()
    expect(page.locator("#verdict")).to_contain_text("Mistake 2 of")
    assert visitor.button("Next mistake").bounding_box() == place
    for _ in range(7):
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#status")).to_contain_text(f"After move {plies[1] - 8}:")
    assert serious_faults(page) == []


def test_a_disc_goes_white_side_up_and_the_memory_aid_shows_its_back(visitor):
    visitor.resume("Tricolore-6x6", "e3")
    visitor.button("White side up").click()
    move = next(move for move in visitor.view()["legal"] if move.endswith("w"))
    visitor.click(move)
    parts = visitor.page.locator(f"[data-piece={move[:2]}] > *")
    expect(parts).to_have_count(2)
    visitor.page.get_by_label("Memory aid").check()
    expect(parts).to_have_count(3)


def test_the_keyboard_plays_a_whole_game_and_a_pass_stays_on_screen(visitor):
    page = visitor.page
    visitor.resume("Reversi-4x4", "a2 a3 a4 c1 d1")
    visitor.type("A1")
    expect(page.locator("#news")).to_have_text("White played a1.")
    page.locator("#board").press("ArrowUp")
    expect(page.locator("#note")).to_contain_text("b1")
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_have_text("Black played b1. White has no move and passes.")
    while not (view := visitor.view())["done"]:
        page.keyboard.press("ArrowUp")
        page.keyboard.press("Enter")
        expect(page.locator("#moves button").nth(len(view["moves"]))).to_be_attached()
    expect(page.locator(".banner.over")).to_be_visible()


@on(phone=PHONE)
def test_a_tap_in_a_marked_square_moves_the_pawn_and_a_wall_is_confirmed(visitor):
    page = visitor.page
    visitor.resume("Quoridor-9x9", "")
    for count, (move, across, down) in enumerate([("e2", 10, 10), ("e8", -10, 9), ("e3", 0, -11)], start=1):
        x, y = visitor.spot(move)
        page.touchscreen.tap(x + across, y + down)
        expect(page.locator("#moves button").nth(count - 1)).to_have_text(f"{count}.{move}")
    x, y = visitor.spot("c6v")
    page.touchscreen.tap(x, y)
    expect(visitor.button("Place c6v")).to_be_visible()
    page.touchscreen.tap(x + 5, y - 22)
    expect(page.locator("#moves button").nth(3)).to_have_text("4.c6v")
    page.touchscreen.tap(*visitor.spot("g4v"))
    visitor.button("Turn").tap()
    visitor.button("Place g4h").tap()
    expect(page.locator("#moves button").nth(4)).to_have_text("5.g4h")


@on(upright=PHONE, sideways=SIDEWAYS)
def test_the_board_and_its_controls_fit_one_screen_in_review_too(visitor):
    page = visitor.page
    screen = page.viewport_size
    for game in map(gamesenv.load, ("Quoridor-9x9", "Tricolore-6x6", "Counting-30")):
        visitor.resume(game.name, " ".join(random_game(game, 0)[:8][-2].history))
        visitor.button("Review").click()
        expect(page.locator("#verdict")).to_be_visible()
        page.evaluate("scrollTo(0, 0)")
        for part in ("#board", "#undo", "#next-mistake", "#info"):
            box = page.locator(part).bounding_box()
            assert box["y"] + box["height"] <= screen["height"], (game, part)
        assert page.evaluate("document.documentElement.scrollWidth") == screen["width"]


@on_both
def test_messages_are_plain_and_a_count_is_typed_as_it_is_shown(visitor):
    page = visitor.page
    visitor.button("New game").click()
    page.select_option("#game", "Counting-30")
    page.fill("#options [name=target]", "ten")
    visitor.button("Start").click()
    expect(page.locator("#setup .error")).to_contain_text("a whole number")
    assert "body." not in page.locator("#setup .error").text_content()
    assert serious_faults(page) == []
    visitor.button("Cancel").click()
    visitor.resume("Counting-30", "3 3")
    label = visitor.view()["board"]["targets"][0]["label"]
    visitor.type(label)
    expect(page.locator("#moves button").nth(2)).to_have_text(f"3.{label}")
    expect_refusals(visitor)


def test_a_runs_name_stays_text_and_agents_can_be_watched(visitor):
    visitor.start("Stones-21", "random", f"run:{MARKUP}", target=9)
    expect(visitor.page.locator(".banner.over")).to_be_visible()
    expect(visitor.page.locator("#seats")).to_contain_text(MARKUP)


@on_both
def test_evolution_ends_in_a_perfect_champion_that_can_be_played(visitor):
    page = visitor.page
    page.get_by_role("link", name="Evolution").click()
    visitor.button("Run").click()
    expect(visitor.button("Run")).to_be_visible()
    expect(page.locator("#rule-summary")).to_contain_text("Perfect. It moves to 17, 13, 9, 5, 1")
    assert serious_faults(page) == []
    reached = page.locator("#progress").text_content()
    first = page.locator("#earlier").input_value()
    page.select_option("#recipe", "gauntlet")
    expect(page.locator("#recipe-help")).to_contain_text("does not punish every mistake")
    page.fill("#options [name=target]", "1000000")
    page.press("#options [name=target]", "Tab")
    expect(page.locator("#refused")).not_to_be_empty()
    expect(page.locator("#options [name=target]")).to_have_value("21")
    page.select_option("#earlier", first)
    expect(page.locator("#progress")).to_have_text(reached)
    visitor.button("Play the champion").click()
    expect(page.locator("#title")).to_have_text("Stones-21")
    visitor.click("2")
    expect(page.locator("#moves button").nth(1)).to_be_attached()
    assert visitor.view()["moves"][1]["move"] == "2"  # It leaves 17.
    expect_refusals(visitor)


def test_evolution_steps_and_shows_earlier_generations(visitor):
    page, progress = visitor.page, visitor.page.locator("#progress")
    page.get_by_role("link", name="Evolution").click()
    expect(progress).to_contain_text("Generation 0")
    page.select_option("#recipe", "gauntlet")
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


def test_a_report_reads_on_a_phone(browser, tmp_path):
    assert cli.run(["report", str(DATA / "dqn-format-2"), "--out", str(tmp_path / "report")]) == 0
    page = browser.new_page(**PHONE)
    page.goto((tmp_path / "report" / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert serious_faults(page) == []
    page.close()
