"""Measure the time and peak memory of the commands that write and read large files. It needs Linux.

python benchmarks/files.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common.tiny import pick

import gamesenv

DATA_SET_GAMES = pick(18_500, 20)
RECORDED_GAMES = pick(100, 2)
COPIES = pick(100, 2)
"""The large file of records is the small one, repeated this many times."""


def cost(line: str) -> str:
    """Run `gamesenv` with these arguments, and return its wall time, CPU time and peak memory as text."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "gamesenv_train", *line.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - started
    return f"{seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of processor, {usage.ru_maxrss / 1000:.0f} MB"


def main() -> None:
    print("A tiny data set:", cost("dataset Reversi-8x8 --player random --games 10 --out tiny.npz"))
    large = f"dataset Reversi-8x8 --player random --games {DATA_SET_GAMES} --repeats keep --out large.npz"
    print("A large one:", cost(large))
    print(f"  {len(np.load('large.npz')['keys']):,} positions, {Path('large.npz').stat().st_size / 1e6:.0f} MB")
    cost(f"arena Reversi-8x8 random greedy --games {RECORDED_GAMES} --records small.pgn")
    Path("large.pgn").write_text(COPIES * Path("small.pgn").read_text())
    for file, games in (("small.pgn", RECORDED_GAMES), ("large.pgn", COPIES * RECORDED_GAMES)):
        print(f"analyze, {games:,} games:", cost(f"analyze Reversi-8x8 {file} --last 4"))
    for copies in pick((5, 50), (1, 2)):
        content = copies * Path("small.pgn").read_bytes()
        started = time.process_time()
        games = sum(1 for _ in gamesenv.read_records(content, "Reversi-8x8"))
        print(f"Reading {games:,} games: {1000 * (time.process_time() - started) / games:.2f} ms each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
