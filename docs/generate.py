"""Rewrite the manual's pictures, and its tables between `<!-- generated: ... -->` marks. `make docs` runs this."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import gamesenv
from gamesenv.core.game.openings import random_opening
from gamesenv_agents import AlphaZero, Genetic, pretrained, registry
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.runs import folders

DOCS = Path(__file__).parent
BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
PICTURES = {"Counting-30": 7, "Stones-21": 4, "Reversi-8x8": 26, "Tricolore-5x5": 8, "Quoridor-9x9": 22}
"""The number of plies that are played before each game's picture is taken."""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def merged(games: Sequence[gamesenv.Game], rows_of) -> list[list[str]]:
    """Return the rows that `rows_of` gives for each game, headed by its name. Games with equal rows share them."""
    groups: dict[tuple, list[str]] = {}
    for game in games:
        groups.setdefault(tuple(rows_of(game)), []).append(game.name)
    return [
        [", ".join(names) if index == 0 else "", *row]
        for rows, names in groups.items()
        for index, row in enumerate(rows)
    ]


def span(actions: range) -> str:
    return f"{actions[0]}-{actions[-1]}" if len(actions) > 1 else str(actions[0])


def game_tables(prefix: str) -> str:
    """Return the tables of sizes, options, observations and actions for the games whose names have this prefix."""
    games = [gamesenv.load(name) for name in gamesenv.names() if name.startswith(prefix)]
    sizes = [
        (
            f"`{game.id}`",
            game.num_players,
            f"`{game.observation_shape}`",
            game.num_actions,
            len(game.symmetries),
            " ".join(f"`{name}={value!r}`" for name, value in game.options.items()) or "none",
        )
        for game in games
    ]
    parts = [table(["Id", "Players", "Observation", "Actions", "Symmetries", "Options"], sizes)]
    if options := [(f"`{option.name}`", option.describe(), option.help) for option in games[0].OPTIONS]:
        parts.append(table(["Option", "Values", "Meaning"], options))
    observations = merged(games, lambda game: game.describe_observation())
    actions = merged(games, lambda game: [(span(actions), what) for actions, what in game.describe_actions()])
    return "\n".join(
        [*parts, table(["Game", "Index", "Observation"], observations), table(["Game", "Action", "Move"], actions)]
    )


def settings_table(settings: type) -> str:
    rows = [
        (f"`{name}`", "" if field.default is None else f"`{json.dumps(field.default)}`", field.description)
        for name, field in settings.model_fields.items()
    ]
    return table(["Setting", "Default", "Meaning"], rows)


def defaults_table(agent: type) -> str:
    """Return a table of the settings in which each game differs from the defaults of the agent's fields."""

    def changed(game: gamesenv.Game) -> list[tuple[str]]:
        settings = agent(game).settings.model_dump(exclude_defaults=True)
        return [(" ".join(f"`{name}={value}`" for name, value in settings.items()),)]

    return table(["Game", "Settings"], merged([gamesenv.load(name) for name in gamesenv.names()], changed))


def dqn_defaults_table() -> str:
    def changed(game: gamesenv.Game) -> list[tuple[str]]:
        settings = DQNRunSettings.checked({}).for_game(game).model_dump(exclude_defaults=True)
        return [(" ".join(f"`{name}={value}`" for name, value in settings.items()),)]

    return table(["Game", "Settings"], merged([gamesenv.load(name) for name in gamesenv.names()], changed))


def _strength(name: str, found: dict) -> str:
    if name == "exploitability":
        if not any(found[effort] for effort in ("@400", "@64", "@0")):
            return "Exploitability 0, even without search"
        return f"Exploitability {found['@400']:g}. Without search it is {found['@0']:g}"
    if name == "perfect":
        return f"{found['score']:.0%} against `perfect` from the start, in the winning seat"
    low, high = found["interval"]
    level = re.match(r"gtp:.*level=(\d)", name)
    opponent = f"GRhino level {level[1]}" if level else f"`{name}`"
    return f"{found['score']:.1%} ({low:.0%}-{high:.0%}) against {opponent}"


def pretrained_table() -> str:
    rows = []
    for game in map(gamesenv.load, gamesenv.names()):
        folder = pretrained.folder_for(game)
        card, size = json.loads((folder / folders.CARD).read_text()), (folder / "weights.safetensors").stat().st_size
        strength = "<br>".join(_strength(*pair) for pair in card["strength"].items())
        rows.append((f"`{game.name}`", f"{card['cpu_minutes']:g}", f"{card['games']:,}", f"{size / 1e6:.2f}", strength))
    return table(["Game", "CPU minutes", "Training games", "Size in MB", "Strength of `pretrained@400`"], rows)


def command_reference() -> str:
    typer = [sys.executable, "-m", "typer", "gamesenv_train.cli", "utils", "docs"]
    titles = ["--name", "gamesenv", "--title", "Command reference"]
    return subprocess.run([*typer, *titles], capture_output=True, text=True, check=True).stdout.strip() + "\n"


TABLES = {
    "commands": command_reference,
    "pretrained": pretrained_table,
    "dqn settings": lambda: settings_table(registry.settings_class("dqn")),
    "dqn defaults": dqn_defaults_table,
    "alphazero settings": lambda: settings_table(registry.settings_class("alphazero")),
    "alphazero defaults": lambda: defaults_table(AlphaZero),
    "genetic settings": lambda: settings_table(registry.settings_class("genetic")),
    "genetic defaults": lambda: defaults_table(Genetic),
}


def regenerated(page: str) -> str:
    """Return a page's text with all its generated blocks rewritten."""

    def block(match: re.Match[str]) -> str:
        content = TABLES[match[2]]() if match[2] in TABLES else game_tables(match[2])
        return f"{match[1]}\n{content}\n{match[3]}"

    return BLOCK.sub(block, page)


def picture(name: str, plies: int) -> Image.Image:
    """Return a picture of the position after `plies` plies, in which a shallow search alternates with random play."""
    game, rng = gamesenv.load(name), np.random.default_rng(1)
    state, player = game.new(0), gamesenv.player("alphabeta:2", game, rng)
    for ply in range(plies):
        state = random_opening(state, 1, rng) if ply % 5 > 2 else state.play(player.act(state))
    return Image.fromarray(gamesenv.picture(state))


def main() -> None:
    for path in DOCS.rglob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
    pictures = {name: picture(name, plies) for name, plies in PICTURES.items()}
    for name, image in pictures.items():
        image.save(DOCS / "pictures" / f"{name.partition('-')[0].lower()}.png", optimize=True)


if __name__ == "__main__":
    main()
