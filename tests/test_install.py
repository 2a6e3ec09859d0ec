"""The package as a user gets it: installed without extras, and run far from the checkout."""

import json
import os
import re
import shutil
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from PIL import Image

from tests.manual.examples import beginners_pages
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
FIRST_STEP = """
import gymnasium as gym
env = gym.make("gamesenv:Stones-21-v0", seat=0)
print(env.reset(seed=0)[0]["action_mask"].sum())
"""
SOURCES = {"gamesenv": "", "gamesenv_agents": "agents/", "gamesenv_train": "train/"}


def needed_without_extras():
    """Return the installed distributions that `pip install .` would bring, with all that they need in turn."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    waiting, seen = [(text, "") for text in project["dependencies"]], set()
    while waiting:
        text, extra = waiting.pop()
        requirement = Requirement(text)
        if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
            new = {(metadata.distribution(requirement.name).name, each) for each in ("", *requirement.extras)} - seen
            seen |= new
            waiting += [(further, each) for name, each in new for further in metadata.requires(name) or ()]
    return [metadata.distribution(name) for name, extra in seen if not extra]


def packages_of(env):
    (folder,) = env.glob("lib/python*/site-packages")
    return folder


def pip_install(env, *arguments):
    run(sys.executable, "-m", "pip", "--python", env / "bin" / "python", "install", *arguments, cwd=env)


@pytest.fixture(scope="module", autouse=True)
def only_the_compiled_code_is_shared_with_the_checkout():
    """Compiling everything again would take minutes. The cache knows a kernel by its code, and not by its path."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        cache = ROOT / "gamesenv" / "core" / "jit" / "accelerator" / "__pycache__"
        patch.setenv("NUMBA_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR") or str(cache))
        yield


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """A virtual environment that holds the wheel, and links to its dependencies and to nothing else."""
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    env = folder / "env"
    for distribution in needed_without_extras():
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (link := packages_of(env) / name).exists():
                link.symlink_to(distribution.locate_file(name))
    pip_install(env, "--no-index", *folder.glob("*.whl"))  # It fails if a dependency is missing.
    return env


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


def test_the_demo_and_workers_run_from_an_installed_copy(env, tmp_path):
    command = env / "bin" / "gamesenv"
    assert (packages_of(env) / "gamesenv" / "play" / "web" / "static" / "index.html").exists()
    assert json.loads(run(command, "grade", "Stones-21", "pretrained@0", "--json", cwd=tmp_path))["exploitability"] == 0
    check_demo(run(command, "demo", "--minutes", "0.01", cwd=tmp_path), tmp_path / "runs/demo-1")
    (tmp_path / "workers.py").write_text(WORKERS)
    assert run(env / "bin" / "python", "workers.py", cwd=tmp_path).startswith(f"3 {env}")


def test_an_installed_copy_compiles_with_an_empty_cache(env, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert run(env / "bin" / "python", "-c", FIRST_STEP, cwd=tmp_path) == "3\n"


def test_the_examples_for_beginners_run_without_extras(env, tmp_path):
    python = env / "bin" / "python"
    extras = ("pygame", "anywidget", "IPython", "onnx", "pyspiel", "ray", "sb3_contrib", "pytest", "httpx")
    code = f"from importlib.util import find_spec; print([name for name in {extras} if find_spec(name)])"
    assert run(python, "-c", code, cwd=tmp_path) == "[]\n"
    (tmp_path / "tests" / "manual").mkdir(parents=True)
    for name in ("tests/__init__.py", "tests/manual/examples.py", "tests/measuring.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    output = run(python, "-m", "tests.manual.examples", *beginners_pages(ROOT), cwd=tmp_path)
    assert "The rules pass all checks." in output


def contents(env):
    """Return the bytes of gamesenv's installed files, by their paths in the checkout."""
    packages = packages_of(env)
    (entry_points,) = packages.glob("gamesenv-*.dist-info/entry_points.txt")
    return {"pyproject.toml": entry_points.read_bytes()} | {
        f"{source}{path.relative_to(packages).as_posix()}": path.read_bytes()
        for package, source in SOURCES.items()
        for path in (packages / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_installing_from_git_gives_the_same_files_as_the_wheel(env, tmp_path):
    """So all that is shown above for the wheel also holds for such a copy."""
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path, cwd=tmp_path)
    pip_install(tmp_path, "--no-deps", "--no-compile", f"git+{ROOT.as_uri()}")
    assert (tmp_path / "bin" / "gamesenv").exists()
    different = {name for name, _ in contents(env).items() ^ contents(tmp_path).items()}
    status = run("git", "status", "--porcelain", "--untracked-files=all", "--no-renames", cwd=ROOT)
    assert different <= {line[3:] for line in status.splitlines()}  # Only uncommitted changes may differ.
