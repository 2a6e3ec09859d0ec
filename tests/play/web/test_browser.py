"""The pages in a real browser. Any console error, or a request to elsewhere, fails a test."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import gamesenv
from gamesenv_train import cli
from tests.play.browser import (
    DESKTOP,
    IN_A_BROWSER,
    MARKUP,
    PHONE,
    SIDEWAYS,
    SMALL_PHONE,
    Visitor,
    expect_refusals,
    for_this_browser,
    on,
    on_both,
    serious_faults,
    serving,
)
from tests.support import DATA, random_game

pytestmark = IN_A_BROWSER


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
    page.locator("#stored-list .open", has_text="Reversi-6x6").first.click()
    expect(page.locator("#moves button")).to_have_text(["1.b3"])
    expect_refusals(visitor)


def test_a_game_and_the_place_in_it_outlive_the_server_and_the_tab(browser, tmp_path):
    with serving(tmp_path) as address:
        visitor = Visitor(browser, address, DESKTOP)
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
        visitor = Visitor(browser, address, PHONE)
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


@on(upright=PHONE, narrow=SMALL_PHONE, sideways=SIDEWAYS)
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
        card = page.locator(".stage").bounding_box()
        for box in page.eval_on_selector_all(".controls button", "all => all.map(b => b.getBoundingClientRect())"):
            assert not box["width"] or card["x"] <= box["left"] < box["right"] <= card["x"] + card["width"]
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]  # Firefox has a scroll bar.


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


def test_a_pass_just_before_the_end_is_still_shown(visitor):
    record = "c2 b4 c5 d6 a4 d2 e1 c1 e4 e5 e2 f4 c6 d1 b2 f1 f5 b6 e6 a1 b3 a5 a2 a3 f2 f6 d5 e3"
    visitor.resume("Reversi-6x6", record, "person", "level:8")
    visitor.click("f3")
    assert visitor.moves()[-3:] == ["b5", "pass", "b1"]
    expect(visitor.page.locator(".banner.over")).to_be_visible()
    expect(visitor.page.locator("#note")).to_contain_text("had no move and passed")


def test_a_click_on_a_board_that_takes_no_move_says_why(visitor):
    page = visitor.page
    visitor.resume("Stones-21", "3 1 1", target=5)
    page.click("#board")
    expect(page.locator("#note")).to_contain_text("The game is over")
    visitor.button("First position").click()
    expect(page.locator("#status")).to_contain_text("At the start")
    page.click("#board")
    expect(page.locator("#note")).to_contain_text("This is an earlier position")


@on_both
def test_start_stays_in_its_place_and_takes_a_slow_first_click(visitor):
    page = visitor.page
    visitor.button("New game").click()
    place = visitor.button("Start").bounding_box()
    page.select_option("#game", "Counting-30")
    page.fill("#options [name=players]", "4")  # Leaving the field adds two seats.
    visitor.button("Start").click(delay=500)
    expect(page.locator("#seats li")).to_have_count(4)
    visitor.button("New game").click()
    expect(page.locator("#seating select")).to_have_count(4)
    assert visitor.button("Start").bounding_box() == place


@on_both
def test_all_games_are_listed_searched_and_deleted(visitor):
    page = visitor.page
    for target in range(2, 40):
        description = {"game": "Stones-21", "options": {"target": target}, "seats": ["person"] * 2, "record": "1"}
        page.request.post(f"{visitor.address}api/tables", data=description)
    visitor.resume("Reversi-8x8", "f5")
    visitor.button("Undo").click()
    expect(page.locator("#moves button")).to_have_count(0)
    visitor.resume("Quoridor-5x5", "c2")
    visitor.button("Games").click()
    expect(page.locator("#stored-list li")).to_have_count(41)
    assert serious_faults(page) == []
    page.fill("#stored-search", "QUORIDOR person")
    expect(page.locator("#stored-count")).to_have_text("1 of 41 games")
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_text("Delete", exact=True).click()
    page.once("dialog", lambda question: question.accept())
    page.get_by_text("Delete", exact=True).click()
    expect(page.locator("#stored-count")).to_have_text("0 of 40 games")
    visitor.button("Close").click()
    expect(page.locator("#title")).to_have_text("Reversi-8x8")
    visitor.button("Redo").click()
    expect(page.locator("#moves button")).to_have_text(["1.f5"])


def test_play_on_keeps_the_opponent_of_the_record_or_else_of_the_board(visitor):
    visitor.resume("Reversi-6x6", "b3 b2", "person", "level:6")
    record = visitor.view()["record"]
    visitor.resume("Reversi-8x8", "", "person", "alphabeta:3")
    visitor.paste("f5 d6", side=0)
    assert [seat["id"] for seat in visitor.view()["seats"]] == ["person", "alphabeta:3"]
    visitor.paste(record, side=0)
    assert [seat["id"] for seat in visitor.view()["seats"]] == ["person", "level:6"]


def test_the_dialog_names_the_lines_that_it_skips(visitor):
    visitor.resume("Reversi-8x8", "")
    visitor.button("Open a record").click()
    visitor.page.locator("#record-text").fill("<b>Club</b> games\nf5 d6\n")
    expect(visitor.page.locator("#record-remark")).to_contain_text("Skipped line 1 (title “<b>Club</b> games”).")


def test_a_runs_name_stays_text_and_agents_can_be_watched(visitor):
    visitor.start("Stones-21", "random", f"run:{MARKUP}", target=9)
    expect(visitor.page.locator(".banner.over")).to_be_visible()
    expect(visitor.page.locator("#seats")).to_contain_text(MARKUP)


def test_evolution_ends_in_a_perfect_champion_that_can_be_played(visitor):
    page = visitor.page
    page.get_by_role("link", name="Evolution").click()
    expect(page.locator("#progress")).to_contain_text("Generation")  # The page's script has loaded.
    visitor.button("Run").click()
    expect(visitor.button("Run")).to_be_visible()
    expect(page.locator("#rule-summary")).to_contain_text("Perfect. It moves to 17, 13, 9, 5, 1")
    assert serious_faults(page) == []
    page.set_viewport_size(PHONE["viewport"])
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
    page.select_option("#own-seat", "1")
    visitor.button("Play the champion").click()
    expect(page.locator("#title")).to_have_text("Stones-21")
    expect(page.locator("#status")).to_have_text("Your move, as Blue")
    taken = int(visitor.view()["moves"][0]["move"])
    visitor.click("1" if taken == 1 else "3")
    expect(page.locator("#moves button").nth(2)).to_be_attached()
    assert sum(int(move["move"]) for move in visitor.view()["moves"]) % 4 == 0  # It leaves 17 or 13.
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
    page = browser.new_page(**for_this_browser(PHONE))
    page.goto((tmp_path / "report" / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert serious_faults(page) == []
    page.close()


def test_the_page_says_what_is_being_compiled_while_it_waits(visitor):
    page = visitor.page
    text = "Compiling the search for this machine, once only: 35%"
    waiting = []
    page.route("**/api/compiling", lambda route: route.fulfill(json={"text": text}))
    page.route("**/api/slow", lambda route: waiting.append(route))
    page.evaluate("import('./scripts/dom.js').then(({ask}) => { ask('slow'); })")
    expect(page.get_by_text(text)).to_be_visible()
    waiting[0].fulfill(json={})
    expect(page.locator("#compiling")).to_be_hidden()
