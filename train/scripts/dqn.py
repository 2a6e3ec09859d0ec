"""Train a masked DQN on Tricolore against random, save it, and play the saved run from each seat.

python train/scripts/dqn.py [STEPS] [FOLDER] [SEED]
"""

import sys
import time

import gymnasium as gym

import gamesenv
from gamesenv_agents import MaskedDQN, make_vec_env

GAME = "Tricolore-5x5-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
folder = sys.argv[2] if len(sys.argv) > 2 else time.strftime("runs/dqn-%Y%m%d-%H%M%S")
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0

# Any SB3 keyword, callback or logger works here, and so does a plain gym.make(GAME).
model = MaskedDQN(make_vec_env(GAME, n_envs=64, opponent="random"), augment=True, seed=seed, verbose=1)
model.learn(steps, log_interval=5000)
model.save(folder)

result = gamesenv.evaluate(folder, GAME, opponent="random", games=2000)
print(f"Saved to {folder}. Mean return against random, by seat: {result.by_seat}")

model = MaskedDQN.load(folder)
env = gym.make(GAME, opponent="greedy", render_mode="ansi")
observation, info = env.reset(seed=seed)
done = False
while not done:
    action, _ = model.predict(observation, deterministic=True)
    observation, reward, done, _, info = env.step(action)
print(f"One game against greedy, in seat {info['seat']}:\n{env.render()}")
