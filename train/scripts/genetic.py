"""Evolve a player for Terror of 30 in a league, look at its genes, and grade it.

python train/scripts/genetic.py [GENERATIONS] [FOLDER] [SEED]
"""

import sys
import time
from pathlib import Path

import pettingzoo

import gamesenv
from gamesenv_agents import Genetic

GAME = "Counting-30-v0"
generations = int(sys.argv[1]) if len(sys.argv) > 1 else 200
folder = sys.argv[2] if len(sys.argv) > 2 else time.strftime("runs/genetic-%Y%m%d-%H%M%S")
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0

# Any masked Gymnasium or AEC environment can go here, if the recipe's genome suits it.
agent = Genetic(pettingzoo.make("aec", GAME), recipe="league", seed=seed)
agent.learn(generations)
agent.save(folder)
Path(folder, "individuals.csv").write_text(agent.history.csv())

print("How good the champion thinks it is to stop on each count:")
for count, gene in enumerate(agent.champion, start=1):
    print(f"{count:2} {'#' * round(40 * gene)}")

grade = gamesenv.grade(folder, GAME)
print(f"Saved to {folder}. Worst case by seat {grade.worst_case}, {grade.optimal_share:.0%} optimal moves")
