"""What several test files share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gamesenv

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
# The learning tests must pass with any seed and either precision. CONTRIBUTING.md shows how to try others.
SEED = int(os.environ.get("GAMESENV_TEST_SEED", "0"))
PRECISION = os.environ.get("GAMESENV_TEST_PRECISION", "float32")
IDS = [f"{name}-v0" for name in gamesenv.names()]
VARIANTS = [
    *((name, {}) for name in gamesenv.names()),
    ("Stones-21", {"target": 9, "max_take": 10, "players": 4}),
    ("Tricolore-5x5", {"backs": "hidden"}),
    ("Tricolore-5x5", {"backs": "open"}),
    ("Quoridor-5x5", {"width": 9, "height": 4, "walls": 10}),
    ("Quoridor-5x5", {"width": 3, "height": 8, "walls": 5}),
    ("Quoridor-5x5", {"players": 4}),
]
every_id = pytest.mark.parametrize("env_id", IDS)
every_variant = pytest.mark.parametrize("game", [gamesenv.load(n, **o) for n, o in VARIANTS], ids=str)


def outside_data(name):
    """The lines of a third-party file, which is not ours to ship."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"third-party data is absent: ../shared/data/{name}")
    return [line for line in path.read_text().splitlines() if line and not line.startswith("#")]


def grhino():
    if "WINEPREFIX" in os.environ and sys.platform == "win32":
        pytest.skip("gtp-rhino is a Linux program here, to which Wine makes no pipes")
    path = shutil.which("gtp-rhino", path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
    return path or pytest.skip("gtp-rhino is absent: install Debian's grhino")


def random_game(game, seed):
    """Every state of one random game, the finished one last."""
    rng = np.random.default_rng(seed)
    states = [game.new(seed)]
    while not states[-1].done:
        states.append(states[-1].play(rng.choice(states[-1].legal_actions())))
    return states


def first_legal(observation):
    return int(np.flatnonzero(observation["action_mask"])[0])


def _succeeded(command, **keywords):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, check=False, **keywords)
    assert done.returncode == 0, done.stderr[-4000:]
    return done


def python(code, *arguments, **keywords):
    """The output of a new Python process, which must succeed."""
    return _succeeded([sys.executable, "-c", code, *arguments], **keywords)


def run(*command, cwd):
    """The standard output of a command, which must succeed."""
    return _succeeded(command, cwd=cwd).stdout


def isolated(*command, cwd):
    """`run`, for a command that starts Ray."""
    script = ROOT / "tests" / "isolated.sh"
    if sys.platform != "linux" or subprocess.run([script, "true"], capture_output=True, check=False).returncode:
        pytest.skip("Ray is started only in a network namespace, and none can be made here")
    try:
        return run(script, *command, cwd=cwd)
    except AssertionError as error:  # Ray gives a node a fixed time to start, which a busy machine can miss.
        if "timed out during startup" not in str(error):
            raise
        return run(script, *command, cwd=cwd)


FEINSTEIN = "c2 b4 c5 d2 e4 e3 d1 c1 b1 d5 d6 f4 b3 b2 f3 f2 e2 b6 a4 c6 a6 a2 b5 a5 e6 e5 a3 a1 f5 f6 e1 f1"
"""The perfect game of Reversi-6x6 that Joel Feinstein published. White wins it by four discs."""
