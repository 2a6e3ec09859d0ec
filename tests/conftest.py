import os

import pytest

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The test workers already fill the cores.


@pytest.fixture(autouse=True)
def games_that_a_test_registers_are_forgotten(monkeypatch):
    from gamesenv.games import catalog

    monkeypatch.setattr(catalog, "_CATALOG", dict(catalog._CATALOG))
