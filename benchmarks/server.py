"""Time the server's answer to a person's move with 20 games open, both alone and while agents think in other tabs.

python benchmarks/server.py
"""

import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from common.tiny import pick

GAMES = ["Reversi-8x8", "Quoridor-9x9", "Tricolore-6x6", "Counting-30"] * pick(5, 1)
THINKERS = pick(("mcts:200000", "pretrained@400"), ("mcts:200", "pretrained@0"))
MOVES = pick(15, 2)


def post(client: httpx.Client, path: str, **body: object) -> dict:
    return client.post(path, json=body).raise_for_status().json()


def peoples_moves(client: httpx.Client) -> str:
    """Open the games, play random moves in each in turn, and return the response times as text."""
    views, times = [post(client, "tables", game=game, seats=["person"] * 2) for game in GAMES], []
    for index in list(range(len(views))) * MOVES:
        if not (view := views[index])["done"]:
            started, move = time.perf_counter(), random.choice(view["legal"])
            views[index] = post(client, f"tables/{view['id']}/move", plies=len(view["moves"]), move=move)
            times.append(1000 * (time.perf_counter() - started))
    return f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms of {len(times)} moves"


def watch(address: str, agent: str, warm: threading.Event, finished: threading.Event) -> None:
    """Act as a tab in which an agent plays itself until `finished` is set. Set `warm` after the first move."""
    with httpx.Client(base_url=address, timeout=120) as client:
        view = {"done": True}
        while not finished.is_set():
            if view["done"]:
                view = post(client, "tables", game="Reversi-8x8", seats=[agent] * 2)
            view = post(client, f"tables/{view['id']}/think", plies=len(view["moves"]))
            warm.set()


def beside_thinking_agents(client: httpx.Client, address: str) -> str:
    """Return the result of `peoples_moves` while each of the `THINKERS` plays in a tab of its own."""
    finished = threading.Event()
    tabs = []
    with ThreadPoolExecutor() as pool:
        try:
            for agent in THINKERS:
                warm = threading.Event()
                tabs.append(pool.submit(watch, address, agent, warm, finished))
                warm.wait(120)
            times = peoples_moves(client)
        finally:
            finished.set()
    for tab in tabs:
        tab.result()  # The times mean nothing if a tab has failed.
    return times


def main(runs: str) -> None:
    command = [sys.executable, "-u", "-m", "gamesenv_train", "serve", "--port", "0", "--runs", runs]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address = re.search(r"http://\S+", server.stdout.readline())[0] + "api/"
        try:
            with httpx.Client(base_url=address, timeout=120) as client:
                peoples_moves(client)  # This compiles the kernels, or loads them from the cache.
                print(f"Alone: {peoples_moves(client)}")
                print(f"Beside two tabs whose agents think without pause: {beside_thinking_agents(client, address)}")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
