"""The package as a user gets it: installed, and run far from the checkout."""

import json
import re
import sys
import sysconfig
from pathlib import Path

import pytest
from PIL import Image

from tests.support import ROOT, run

pytestmark = pytest.mark.slow

WORKERS = """
import gymnasium as gym
from stable_baselines3.common.vec_env import SubprocVecEnv
from gamesenv_agents import MaskedDQN, SnapshotPool

if __name__ == "__main__":
    env = SubprocVecEnv([lambda: gym.make("gamesenv:Tricolore-5x5-v0", illegal="raise")] * 2, "spawn")
    MaskedDQN(env).learn(200, SnapshotPool(every=50))
    print(len(env.get_attr("opponent")[1].players), __import__("gamesenv").__file__)
    env.close()
"""


def check_demo(output, folder):
    assert [line.split()[:2] for line in output.splitlines() if re.search(r"[+-]\d\.\d{3} to ", line)] == [
        [agent, when] for agent in ("dqn", "alphazero", "genetic") for when in ("before", "after")
    ]
    for agent in ("alphazero", "genetic"):
        with Image.open(folder / agent / "game.png") as picture:
            assert picture.width > picture.height > 500
    assert all(part in output for part in ("95% interval", "perfect", "gamesenv serve --runs runs/demo-1"))
    assert (folder / "report" / "report.html").read_text().count("data:image/gif") == 3
    assert {"learning.svg", "grades.svg", "training.svg"} < {path.name for path in (folder / "report").iterdir()}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_and_workers_run_from_an_installed_copy(source, tmp_path):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
        requirement = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists():
        requirement = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-deps", requirement, cwd=tmp_path)
    # Borrow the dependencies. A path added this way does not bring the editable install with it.
    site = run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))", cwd=tmp_path)
    Path(site.strip(), "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    assert Path(site.strip(), "gamesenv", "play", "web", "static", "index.html").exists()
    command = python.with_name("gamesenv"), "grade", "Stones-21", "pretrained@0", "--json"
    assert json.loads(run(*command, cwd=tmp_path))["exploitability"] == 0
    check_demo(run(python.with_name("gamesenv"), "demo", "--minutes", "0.01", cwd=tmp_path), tmp_path / "runs/demo-1")
    (tmp_path / "workers.py").write_text(WORKERS)
    assert run(python, "workers.py", cwd=tmp_path).startswith(f"3 {tmp_path}")
