"""The scripts for outside libraries, in short. They play with illegal="raise", so one illegal move fails them."""

import re
import sys

import pytest

import gamesenv
from tests.manual.examples import blocks
from tests.support import ROOT, SEED, isolated, run

pytestmark = pytest.mark.slow
RLLIB_PYTHON = ROOT / ".venv-rllib" / "bin" / "python"
needs_rllib = pytest.mark.skipif(not RLLIB_PYTHON.exists(), reason="`make test-all` makes RLlib's environment")


def returns_by_seat(output):
    assert "illegal_moves=0" in output
    return [float(each) for each in re.search(r"by_seat=\((.*?), (.*?)\)", output).groups()]


def loaded_as_the_manual_shows(path):
    (code,) = [block for block in blocks(ROOT / "docs" / "libraries.md", "py") if "load_file" in block]
    names = {}
    exec(code.replace("torchrl.safetensors", str(path)), names)
    return gamesenv.evaluate(names["play"], "Tricolore-5x5", games=400).by_seat


@pytest.mark.learning
@pytest.mark.parametrize(("library", "steps"), [("maskable_ppo", 40_000), ("tianshou", 16_000), ("torchrl", 40_000)])
def test_a_script_beats_random_from_each_seat(library, steps, tmp_path):
    output = run(sys.executable, ROOT / "train" / "scripts" / f"with_{library}.py", steps, "saved", SEED, cwd=tmp_path)
    assert min(returns_by_seat(output)) > 0.4
    if library != "maskable_ppo":
        assert min(loaded_as_the_manual_shows(tmp_path / "saved")) > 0.3


@needs_rllib
@pytest.mark.learning
@pytest.mark.parametrize("agents", ["single", "multi"])
def test_rllib_beats_random_from_each_seat(agents, tmp_path):
    output = isolated(
        RLLIB_PYTHON, ROOT / "train" / "scripts" / "with_rllib.py", agents, 12_000, "saved", SEED, cwd=tmp_path
    )
    assert min(returns_by_seat(output)) > 0.4
    assert min(loaded_as_the_manual_shows(tmp_path / "saved")) > 0.3


@needs_rllib
def test_the_contract_holds_on_the_gymnasium_that_rllib_pins(tmp_path):
    code = "import gamesenv as g, gymnasium; print(len(list(map(g.check_game, g.names()))), gymnasium.__version__)"
    assert run(RLLIB_PYTHON, "-c", code, cwd=tmp_path).endswith(f"{len(gamesenv.names())} 1.2.2\n")
