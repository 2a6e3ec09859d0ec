"""The README and the manual say what the code does."""

import io
import re
import runpy
import shlex

import pytest

import gamesenv
import gamesenv_agents
from gamesenv.games import kit
from gamesenv_train import cli
from tests import measuring
from tests.support import ROOT, grhino

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def pages_with(marker):
    pages = [page for page in PAGES if marker in page.read_text(encoding="utf-8")]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pages_with("```python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert blocks(page, "python")
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), {})


@pytest.mark.slow
@pages_with("```sh\ngamesenv")
def test_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    measuring.sparingly(monkeypatch)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("gamesenv")]
    assert lines
    for line in lines:
        if "gtp-rhino" in line:
            grhino()
        if re.match(r"gamesenv (--games \S+ )?serve|.*--ray", line):
            continue  # These have tests of their own, with a browser or a cluster.
        words = shlex.split(re.sub(r"--minutes \S+", "--minutes 0.02", line), comments=True)
        assert cli.run(words[1:]) == 0, line


@pages_with("<!-- generated")
def test_generated_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "docs" / "generate.py"))["regenerated"](text) == text, "run `make docs`"


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor


def test_every_game_and_public_name_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = [*(f"{name}-v0" for name in gamesenv.names()), *gamesenv.__all__, *gamesenv_agents.__all__, *kit.__all__]
    assert [name for name in names if name not in manual] == []
