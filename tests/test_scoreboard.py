import pytest
from playwright.sync_api import expect

from tests.support.browser import running, wait_until
from tests.support.classroom import FILE, SOME
from tests.support.work import COMMAND, answered, cli, points, save

pytestmark = pytest.mark.slow
FLAG = ("wanted_pattern", "position_reader", "qk_circuit", "ov_circuit", "repaired_head")


def test_an_open_page_follows_the_inbox(tmp_path, page):
    inbox, board = tmp_path / "inbox", tmp_path / "out" / "scoreboard.html"
    expect.set_options(timeout=240_000)

    def shows(*teams):
        cells = [[str(place), *map(str, team)] for place, team in enumerate(teams, start=1)]
        expect(page.locator("td")).to_have_text([text for row in cells for text in row])

    with running([*COMMAND, "scoreboard", inbox, "--out", board.parent]):
        wait_until(board.is_file)
        page.goto(board.as_uri())
        expect(page.get_by_text("Waiting for the first notebook")).to_be_visible()
        save(inbox / "Ants" / FILE, answered(*SOME))
        shows(("Ants", 0, points(*SOME)))
        save(inbox / "<i>Bees" / FILE, answered(*FLAG))
        shows(("<i>Bees", 1, points(*FLAG)), ("Ants", 0, points(*SOME)))
        expect(page.locator("path.climb[d*=V]")).to_have_count(1)
    save(inbox / "<i>Bees" / FILE, b"{")
    cli("scoreboard", inbox, "--out", board.parent, "--once")
    shows((f"<i>Bees{FILE}: unreadable", 1, points(*FLAG)), ("Ants", 0, points(*SOME)))
