"""Containers, network file systems, forked workers, and Numba's switch for debuggers."""

import errno
import os
import subprocess
import sys

import pytest

from gamesenv import GamesenvError
from gamesenv.core.system import file_locks, workers
from tests.support import ROOT, python

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="stands in for parts of Linux")


@on_linux
@pytest.mark.parametrize(("quota", "threads"), [("200000 100000", 2), ("150000 100000", 2), ("max 100000", 64)])
def test_a_containers_cpu_quota_limits_the_threads(quota, threads, tmp_path, monkeypatch):
    stand_in = tmp_path / "cpu.max"
    stand_in.write_text(quota)

    def redirected(real):
        return lambda path, *rest, **keywords: real(
            stand_in if str(path).endswith("cpu.max") else path, *rest, **keywords
        )

    workers._usable_cpus(None)  # This imports joblib before `open` is replaced.
    monkeypatch.setattr(workers, "_usable_cpus", workers._usable_cpus.__wrapped__)
    monkeypatch.delenv("GAMESENV_THREADS", raising=False)
    monkeypatch.setattr("builtins.open", redirected(open))
    monkeypatch.setattr(os, "stat", redirected(os.stat))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(64)))
    assert workers.cores() == threads


HOLDER = """
import fcntl, sys
from pathlib import Path
from gamesenv.core.system import file_locks
def fail(*arguments):
    raise OSError(int(sys.argv[2]), "No locks")
fcntl.flock = fail
with file_locks.holding(Path(sys.argv[1]), "It is held."):
    print("holds", flush=True)
    sys.stdin.read()
"""


@on_linux
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_live_holder_keeps_its_lock_and_a_killed_one_loses_it(number, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(number, "No locks")

    monkeypatch.setattr("fcntl.flock", fail)
    path = tmp_path / ".lock"
    command = [sys.executable, "-c", HOLDER, path, str(number)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "holds\n"
        for _ in range(2):
            with (
                pytest.raises(GamesenvError, match=r"It is held.*\.lock\.holder"),
                file_locks.holding(path, "It is held."),
            ):
                pass
        holder.kill()
    with file_locks.holding(path, "It is held."):
        assert str(os.getpid()) in (tmp_path / ".lock.holder").read_text()
    with file_locks.claimed(tmp_path / "new.pgn", "--records"):
        pass
    assert [each.name for each in tmp_path.iterdir()] == [".lock"]


@on_linux
@pytest.mark.slow
def test_forked_workers_can_use_torch_after_their_parent_has_used_its_threads():
    code = """
import faulthandler, gymnasium as gym, torch, gamesenv
keywords = {"opponent": "pretrained@4", "seat": 1}
gym.make("Reversi-6x6-v0", **keywords).reset(seed=0)
torch.set_num_threads(2)
torch.ones(1000, 1000).exp().sum()
envs = gym.make_vec("Reversi-6x6-v0", 2, "async", {"context": "fork"}, **keywords)
print(envs.reset(seed=0)[0]["action_mask"].sum(axis=1).tolist(), torch.get_num_threads())
envs.close()
"""
    assert python(code).stdout == "[3, 3] 2\n"


EVERYTHING = """
import gymnasium as gym, numpy as np, gamesenv
from tests.support import random_game
for name in ("Stones-21", "Reversi-6x6", "Tricolore-5x5", "Quoridor-5x5"):
    game = gamesenv.load(name)
    states = random_game(game, 1)
    print([(state.legal_actions(), state.observation().sum(), state.returns) for state in states])
    print(game.search_feature_reader.of_actions(states[3].observation().reshape(1, -1)).sum().round(3))
    envs = gym.make_vec(game.id, 3, opponent=["random", "greedy", "mcts:3"], opening_plies=2)
    envs.reset(seed=0)
    print([envs.step(envs.random_actions())[0]["observation"].sum() for _ in range(4)])
    print(gamesenv.player("pretrained@4", game).act(states[3]))
print(gamesenv.solve(gamesenv.load("Stones-21").new()))
"""


@pytest.mark.slow
def test_with_numba_disabled_the_results_are_the_same():
    compiled, plain = (python(EVERYTHING, cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": off}) for off in "01")
    assert (plain.stdout, plain.stderr) == (compiled.stdout, "")


def test_with_numba_disabled_a_users_kernel_runs_as_python():
    code = """
from gamesenv.games import kit
seen = []
@kit.kernel
def count(bits):
    seen.append(kit.lowest(bits))
    return kit.popcount(bits)
print(count(kit.Bits(12)), seen)
"""
    assert python(code, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}).stdout == "2 [2]\n"
