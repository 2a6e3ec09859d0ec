"""Train sb3-contrib's MaskablePPO on Tricolore against random.

python train/scripts/with_maskable_ppo.py [STEPS] [FILE] [SEED]
"""

import sys

from sb3_contrib import MaskablePPO

import gamesenv
from gamesenv_agents import make_vec_env

GAME = "Tricolore-5x5-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
path = sys.argv[2] if len(sys.argv) > 2 else "maskable_ppo.zip"
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0

envs = make_vec_env(GAME, n_envs=256, opponent="random", illegal="raise")
model = MaskablePPO("MultiInputPolicy", envs, n_steps=16, batch_size=512, n_epochs=4, learning_rate=2e-3, seed=seed)
model.learn(steps).save(path)

# Anything with SB3's predict is a player. A zip can run code when it is loaded, so load only your own.
print(gamesenv.evaluate(MaskablePPO.load(path), GAME, games=2000))
