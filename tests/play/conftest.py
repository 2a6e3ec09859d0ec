import shutil

import pytest

from tests.play.browser import DESKTOP, MARKUP, Visitor, launched, serving
from tests.support import DATA


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    shutil.copytree(DATA / "dqn-format-1", folder / MARKUP)
    return folder


@pytest.fixture(scope="session")
def address(runs):
    """One server is shared by all modules, because each new one has to load its kernels and networks again."""
    with serving(runs) as address:
        yield address


@pytest.fixture
def visitor(browser, address, runs, request):
    """Any console error, or a request to elsewhere, fails its test."""
    shutil.rmtree(runs / ".serve", ignore_errors=True)  # So that each test is a first visit.
    visitor = Visitor(browser, address, getattr(request, "param", DESKTOP))
    yield visitor
    visitor.context.close()
    assert visitor.errors == []
