"""Random play in other libraries, each on its fastest path, with an observation and a mask for every ply.

Each function returns a job for `timing.rates`.
"""

import random
from collections.abc import Callable

import numpy as np

Job = Callable[[], int]
PLIES = 20_000


def pgx_plies(name: str, batch: int, steps: int = 64) -> Job:
    """One jitted call a step draws the actions, plays them and restarts finished games."""
    import jax  # After the process is pinned, so that XLA sizes its thread pool to one core.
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
    """It writes into one observation and one mask, where ours hands out new arrays."""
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
    """Steps that only reset a game are not counted."""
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
    """PettingZoo's usual loop, for its environments and for ours."""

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
