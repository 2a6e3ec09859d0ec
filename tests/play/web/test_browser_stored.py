"""Stored games, records and populations, and lost requests, in a real browser."""

import json

from playwright.sync_api import expect

from tests.play.browser import IN_A_BROWSER, SMALL_PHONE, expect_refusals, on, serious_faults

pytestmark = IN_A_BROWSER


def test_games_are_listed_by_their_time_of_play_and_found_by_level_and_result(visitor, runs):
    page = visitor.page
    games = [("level:1", "2 1"), ("level:1", "1 1 1"), ("level:2", "3"), ("mcts:200000", "1 1")]
    for day, (opponent, record) in enumerate(games, start=1):
        body = {"game": "Stones-21", "options": {"target": 3}, "seats": ["person", opponent], "record": record}
        path = (
            runs / ".serve/games" / f"{page.request.post(f'{visitor.address}api/tables', data=body).json()['id']}.json"
        )
        stored = json.loads(path.read_text())
        stored["played"] = stored["summary"]["time"] = 1577880000.0 + 86400 * (day - 1)  # Noon on that day of 2020.
        path.write_text(json.dumps(stored))
    rows = page.locator("#stored-list .open")
    visitor.button("Games").click()
    expect(rows).to_have_count(5)
    listed = rows.all_text_contents()
    rows.last.dblclick(delay=80)
    expect(page.locator("#status")).to_have_text("Red wins")
    expect(page.locator("#note")).to_be_empty()
    page.goto(visitor.address)
    expect(page.locator("#status")).to_have_text("Red wins")  # A new visit opens the game that was viewed last.
    visitor.button("Games").click()
    expect(rows).to_have_text(listed)

    searches = {"level 2": [2], "won": [4], "lost level 1": [3], "2 moves": [1, 4], "mcts 200": [], "jan 3": [2]}
    for query, found in (searches | {"MCTS 200,000": [1], "3 Jan 2020": [2], "revers": [0]}).items():
        page.fill("#stored-search", query)
        expect(rows).to_have_text([listed[index] for index in found])


def test_a_person_who_plays_on_is_not_named_after_the_agent_and_each_rival_stays(visitor):
    page = visitor.page
    visitor.resume("Counting-30", "1", "person", "person", "person", "person", players=4)
    names = '[Seat0 "Level 2"] [Seat1 "Level 3"] [Seat2 "Greedy"] [Seat3 "Random"]'
    visitor.paste(f"{names} {visitor.view()['record']}", side=1)
    assert visitor.seats() == ["level:2", "person", "greedy", "random"]
    assert "Level 3" not in page.locator("#seats").text_content() + visitor.view()["record"]
    visitor.button("Games").click()
    expect(page.locator("#stored-list b").first).to_contain_text("Level 2, A person, Greedy, Random")


def test_the_record_dialog_takes_what_the_page_shows_and_keeps_the_choices(visitor):
    page = visitor.page
    visitor.resume("Quoridor-5x5", "", "person", "level:2", walls=2)
    before_the_first_move = visitor.view()["record"]
    visitor.paste("2 5 8 11")
    expect(page.locator("#title")).to_have_text("Counting-30")
    assert visitor.moves() == ["2", "5", "8", "11"]
    visitor.paste(before_the_first_move, side=0)
    assert (visitor.view()["options"], visitor.seats(), visitor.moves()) == ({"walls": 2}, ["person", "level:2"], [])

    visitor.button("Open a record").click()
    page.set_input_files("#record-file", {"name": "a.png", "mimeType": "image/png", "buffer": b"\x89PNG\0\0\0\0\xd8"})
    expect(page.locator("#record .error")).to_contain_text("Save it as UTF-8.")
    expect(page.locator("#record .error")).not_to_contain_text("--")
    page.fill("#record-text", "f5")
    page.select_option("#record-side", "1")
    page.select_option("#record-opponents select", "greedy")
    page.fill("#record-text", "2 5 9")
    expect(page.locator("#record .error")).to_contain_text("Move 3 of the record: '9' is not legal here")
    page.fill("#record-text", "f5 d6 c3")
    expect(page.locator("#record-entry")).to_contain_text("3 moves")
    assert serious_faults(page) == []
    visitor.button("Open").click()
    expect(page.locator("#status")).to_have_text("Your move, as White")
    assert visitor.seats() == ["greedy", "person"]
    expect_refusals(visitor)


def test_the_address_of_a_deleted_game_says_so_and_starts_nothing(visitor):
    page = visitor.page
    page.request.post(f"{visitor.address}api/tables/{visitor.view()['id']}/delete")
    page.reload()
    expect(page.locator("#note")).to_contain_text("That game no longer exists.")
    assert page.request.get(f"{visitor.address}api/tables").json() == []
    assert serious_faults(page) == []
    visitor.start("Stones-21", "person", "person")
    expect(page.locator("#board")).to_be_visible()
    expect_refusals(visitor)


def test_populations_are_told_apart_and_deleted_and_typing_is_not_disturbed(visitor):
    page = visitor.page
    stored = page.locator("#earlier option:not([disabled])")
    page.get_by_role("link", name="Evolution").click()
    expect(stored).to_have_count(1)
    visitor.button("Reset").click()
    expect(stored).to_have_count(2)
    page.fill("#options [name=target]", "13")
    page.keyboard.press("Tab")
    expect(page.locator("#rules")).to_contain_text("13 stones")
    page.keyboard.type("4")  # This replaces the 3 only if that is still selected.
    expect(page.locator("#options [name=max_take]")).to_have_value("4")
    page.keyboard.press("Enter")
    expect(stored).to_have_count(4)
    assert len(set(stored.all_text_contents())) == 4

    deleted = page.url
    page.on("dialog", lambda question: question.accept())
    for left in (3, 2, 1, 0):
        visitor.button("Delete").click()
        expect(stored).to_have_count(left)
    page.goto(deleted)
    page.reload()
    expect(page.locator("#error")).to_contain_text("That population no longer exists.")
    assert page.request.get(f"{visitor.address}api/evolutions/all").json() == []
    assert serious_faults(page) == []
    visitor.button("Start a new population").click()
    expect(page.locator("#progress")).to_be_visible()
    expect_refusals(visitor)


@on(narrow=SMALL_PHONE)
def test_a_game_goes_on_after_lost_requests_and_the_banner_tells_every_rivals_move(visitor):
    page = visitor.page
    visitor.resume("Counting-30", "", "person", "random", "random", "random", players=4)
    move = visitor.lose_once(lambda path: path.endswith("/think"))
    view = visitor.lose_once(lambda path: "?memory=" in path and len(visitor.view()["moves"]) > 1)
    visitor.type("2")
    expect(page.locator("#moves button")).to_have_count(4)
    names = visitor.view()["seatNames"]
    rivals = [f"{name} counted to {count}." for name, count in zip(names, visitor.moves(), strict=True)][1:]
    expect(page.locator("#news")).to_have_text(" ".join(rivals))
    assert page.evaluate("banner.scrollHeight <= banner.clientHeight")
    expect(page.locator("#note")).to_be_empty()
    assert (len(move), len(view)) == (1, 1)
    expect_refusals(visitor)
