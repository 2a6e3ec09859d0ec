"""Random play in other libraries, each on its fastest path, with an observation and a mask for every ply.

Each `*_plies` function returns a job for `timing.rates`, which plays random moves and returns the number of plies.
"""

import random
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from .tiny import left_out, pick

Job = Callable[[], int]
PLIES = pick(20_000, 100)


def wanted(module: str) -> bool:
    """Return True if the library with this import name takes part. Tiny mode leaves out one that is missing."""
    return not left_out(module, installed=find_spec(module) is not None)


def pgx_plies(name: str, batch: int, steps: int = 64) -> Job:
    """Return a job that steps a pgx batch. One jitted call draws the actions, plays them and restarts ended games."""
    import jax  # It is imported after the process is pinned, so that XLA sizes its thread pool to one core.
    import pgx

    env = pgx.make(name)
    start = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), batch))

    def one(state, first, chance):
        ranks = state.legal_action_mask.cumsum()
        after = env.step(state, (ranks > chance * ranks[-1]).argmax())
        return jax.tree.map(lambda new, old: jax.numpy.where(after.terminated, new, old), first, after)

    @jax.jit
    def step(states, key):
        key, draw = jax.random.split(key)
        return jax.vmap(one)(states, start, jax.random.uniform(draw, (batch,))), key

    def job() -> int:
        states, key = start, jax.random.key(1)
        for _ in range(steps):
            states, key = step(states, key)
        jax.block_until_ready(states)
        return steps * batch

    return job


def open_spiel_plies(name: str, longest: int | None = None) -> Job:
    """Return a job that plays an OpenSpiel game, and restarts it at its end or after `longest` plies.

    OpenSpiel writes into one observation and one mask, whereas our environments hand out new arrays.
    """
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game(name)
    observation, mask = make_observation(game), np.zeros(game.num_distinct_actions(), np.int8)

    def job() -> int:
        plies = 0
        while plies < PLIES:
            state = game.new_initial_state()
            for _ in range(longest or game.max_game_length()):
                if (player := state.current_player()) < 0:
                    break
                observation.set_from(state, player)
                actions = state.legal_actions()
                mask.fill(0)
                mask.put(actions, 1)
                state.apply_action(random.choice(actions))
                plies += 1
        return plies

    return job


def envpool_plies(batch: int, threads: int, least: int = 40_000) -> Job:
    """Return a job that plays at least `least` plies of EnvPool's Othello. Steps that only reset are not counted."""
    import envpool

    envs = envpool.make_gymnasium("Othello-v1", num_envs=batch, num_threads=threads, seed=0)
    rng = np.random.default_rng(0)

    def job() -> int:
        _, info = envs.reset()
        plies = 0
        while plies < least:
            masks = info["legal_action_mask"]
            _, _, terminated, _, info = envs.step((rng.random(masks.shape, np.float32) * masks).argmax(axis=1))
            plies += batch - np.count_nonzero(terminated)
        return plies

    return job


def random_action(observation: dict[str, np.ndarray]) -> int:
    return random.choice(observation["action_mask"].nonzero()[0].tolist())


def aec_plies(env, least: int = PLIES) -> Job:
    """Return a job that plays at least `least` plies in any AEC environment, with PettingZoo's usual loop."""

    def job() -> int:
        plies = 0
        while plies < least:
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                env.step(None if terminated or truncated else random_action(observation))
                plies += not (terminated or truncated)
        return plies

    return job
