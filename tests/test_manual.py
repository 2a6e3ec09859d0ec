"""The README and the manual say what the code does. test_install.py runs the examples of the beginners' pages."""

import doctest
import importlib
import pkgutil
import re
import runpy

import gymnasium
import pytest

import gamesenv
import gamesenv_agents
import gamesenv_train
from gamesenv.games import kit
from tests.manual.examples import beginners_pages, blocks, run_examples
from tests.support import ROOT, grhino

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOT_FOR_BEGINNERS = [page for page in PAGES if page not in beginners_pages(ROOT)]


def pages_with(marker, among=PAGES):
    pages = [page for page in among if marker in page.read_text(encoding="utf-8")]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.slow
@pages_with("```python", NOT_FOR_BEGINNERS)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(page, ["python"])


@pytest.mark.slow
@pages_with("```sh\ngamesenv", NOT_FOR_BEGINNERS)
def test_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if any("gtp-rhino" in block for block in blocks(page, "sh")):
        grhino()
    assert run_examples(page, ["sh"])


@pages_with("<!-- generated")
def test_generated_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "docs" / "generate.py"))["regenerated"](text) == text, "run `make docs`"


def test_every_game_and_public_name_stands_in_the_manual_as_code():
    """A word of a sentence, such as "has" or "load", does not count."""
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES if page.name != "CHANGELOG.md")
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))
    names = [*(f"{name}-v0" for name in gamesenv.names()), *gamesenv.__all__, *gamesenv_agents.__all__, *kit.__all__]
    names += gamesenv_train.__all__
    assert [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", code)] == []


@pytest.mark.slow
def test_the_examples_in_docstrings_give_what_they_show():
    names = {"gamesenv": gamesenv, "gamesenv_train": gamesenv_train, "gymnasium": gymnasium}
    names |= {name: getattr(gamesenv_agents, name) for name in gamesenv_agents.__all__}
    results = [
        doctest.testmod(importlib.import_module(module.name), extraglobs=names)
        for package in (gamesenv, gamesenv_agents, gamesenv_train)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not module.name.endswith(("__main__", "cluster", "cluster_sweep"))
    ]
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0
