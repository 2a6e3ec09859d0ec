"""The stored games that pin each environment version. `python -m tests.transcripts` adds those of new ids."""

import hashlib
import json

import pettingzoo

import gamesenv
from tests.support import DATA, VARIANTS, random_game

PATH = DATA / "transcripts.jsonl"


def transcribe(env_id, options, actions):
    """The move names, and a digest of all that every agent is shown along the way."""
    env, digest = pettingzoo.make("aec", env_id, **options), hashlib.sha256()
    env.reset()
    for action in [None, *actions]:
        if action is not None:
            env.step(action)
        for agent in env.agents:
            for array in env.observe(agent).values():
                digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
        digest.update(json.dumps([env.agent_selection, env.rewards, env.terminations, env.truncations]).encode())
    return {"moves": " ".join(env.game_state.history), "digest": digest.hexdigest()}


def stored():
    return [json.loads(line) for line in PATH.read_text().splitlines()]


if __name__ == "__main__":
    pinned = {entry["id"] for entry in stored()}
    with PATH.open("a") as file:
        for name, options in VARIANTS:
            options = {**options, "centre": 1} if name == "Tricolore-5x5" else options
            game = gamesenv.load(name, **options)
            if game.id not in pinned:
                states = random_game(game, 7)
                actions = [state.action(move) for state, move in zip(states, states[-1].history, strict=False)]
                entry = {"id": game.id, "options": options, "actions": actions}
                print(json.dumps(entry | transcribe(game.id, options, actions)), file=file)
