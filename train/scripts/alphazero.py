"""Train AlphaZero on Reversi 4x4 by self-play, save it, grade it, and ask what it thinks of a position.

python train/scripts/alphazero.py [ITERATIONS] [FOLDER] [SEED]
"""

import sys
import time

import pettingzoo

import gamesenv
from gamesenv_agents import AlphaZero

GAME = "Reversi-4x4-v0"
iterations = int(sys.argv[1]) if len(sys.argv) > 1 else 100
folder = sys.argv[2] if len(sys.argv) > 2 else time.strftime("runs/alphazero-%Y%m%d-%H%M%S")
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0

# Any turn-based AEC environment with action masks can go here. For a time limit, call learn(minutes=1).
agent = AlphaZero(pettingzoo.make("aec", GAME), seed=seed)
agent.learn(iterations, lambda done, metrics: print(f"\r{done:4.0%}", end="", flush=True))
agent.save(folder)
print(f"\rSaved to {folder}, after {agent.games:,} games.")

for simulations in (0, 64):
    grade = gamesenv.grade(f"{folder}@{simulations}", GAME, positions=1000)
    print(f"{simulations} simulations: worst case by seat {grade.worst_case}, {grade.optimal_share:.1%} optimal moves")

state = gamesenv.load(GAME).replay("b1")
analysis = AlphaZero.load(folder, simulations=200).analyze(state)
print(f"{state}\nIt expects {analysis.value:+.2f}.")
for move, action in zip(state.legal_moves(), state.legal_actions(), strict=True):
    print(f"{move}: {analysis.probabilities[action]:.0%}")
