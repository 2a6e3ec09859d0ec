"""The time and the peak memory of the commands that write and read large files. Linux only.

python benchmarks/files.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gamesenv


def cost(line: str) -> str:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "gamesenv_train", *line.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - started
    return f"{seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of processor, {usage.ru_maxrss / 1000:.0f} MB"


def main() -> None:
    print("A tiny data set:", cost("dataset Reversi-8x8 --player random --games 10 --out tiny.npz"))
    print("A large one:", cost("dataset Reversi-8x8 --player random --games 18500 --repeats keep --out large.npz"))
    print(f"  {len(np.load('large.npz')['keys']):,} positions, {Path('large.npz').stat().st_size / 1e6:.0f} MB")
    cost("arena Reversi-8x8 random greedy --games 100 --records 100.pgn")
    Path("10000.pgn").write_text(100 * Path("100.pgn").read_text())
    for games in (100, 10_000):
        print(f"analyze, {games:,} games:", cost(f"analyze Reversi-8x8 {games}.pgn --last 4"))
    for copies in (5, 50):
        content = copies * Path("100.pgn").read_bytes()
        started = time.process_time()
        games = sum(1 for _ in gamesenv.read_records(content, "Reversi-8x8"))
        print(f"Reading {games:,} games: {1000 * (time.process_time() - started) / games:.2f} ms each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
