"""The routes of the evolution page. The genetic agent is loaded through an entry point, and not imported."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from fastapi import APIRouter

from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game import Game
from gamesenv.core.hooks import from_agents
from gamesenv.games import catalog
from gamesenv.games.counting import Counting
from gamesenv.play.web import migrations, views
from gamesenv.play.web.champion_rule import counts, number_on_board, rule_json
from gamesenv.play.web.requests import GameChoice, RequestBody
from gamesenv.play.web.session_store import SessionStore
from gamesenv.play.web.views import Json

MAX_POPULATIONS = 16
MAX_GENERATIONS = 1000


class NewEvolution(GameChoice):
    recipe: Literal["default", "league", "gauntlet"] = "default"
    seed: Any = 0


class Step(RequestBody):
    unit: Literal["game", "individual", "generation", "reset"]


def _is_counting(game: Game) -> bool:
    """Return whether the game's observation is a count, so that each gene corresponds to one count."""
    return isinstance(game, Counting)


def _player_name(player: int, population: int) -> str:
    if player < 0:
        return "Random"
    return f"Individual {player}" if player < population else "A past champion"


def _last_game(agent: Any) -> Json | None:
    played = agent.last_game
    if played is None:
        return None
    names = [_player_name(player, agent.settings.population) for player in played.seating]
    end = agent.game.replay(played.actions)
    players = [f"{seat}: {name}" for seat, name in zip(agent.game.seat_names, names, strict=True)]
    return {"players": players, "moves": end.history, "status": end.status(), "board": views.board_json(end)}


@dataclass
class _Evolution:
    agent: Any
    asked: NewEvolution
    started: float | None = field(default_factory=time.time)
    """The time at which the population was started, in seconds since the epoch, if that is known."""

    @classmethod
    def new(cls, asked: NewEvolution, settings: Json | None = None) -> Self:
        """Start the requested evolution. Any `settings` override the defaults of its recipe."""
        game = asked.load()
        if not _is_counting(game):
            raise GamesenvError(f"This page evolves the counting games, not {game}.")
        seed = checked_int("The seed", asked.seed, 0, 2**31 - 1)
        return cls(from_agents("genetic")(game, seed=seed, **(settings or {}) | {"recipe": asked.recipe}), asked)

    @classmethod
    def restored(cls, stored: Json) -> Self:
        """Rebuild a stored evolution by running it again from its seed. Only its settings and length are stored."""
        asked = NewEvolution(**stored["asked"])
        settings = migrations.population_settings(stored, asked.load())
        if settings["opponent"] not in ("random", "self") or "init_from" in settings:
            raise ValueError("A stored population names no other file or program.")
        evolution = cls.new(asked, settings)
        evolution.started = migrations.population_start(stored)
        for _ in range(checked_int("The generation", stored["generation"], 0, MAX_GENERATIONS)):
            evolution.agent.step("generation")
        played = checked_int("The games played", stored["played"], 0, evolution.agent.progress[1] - 1)
        for _ in range(played):
            evolution.agent.step("game")
        return evolution

    def description(self) -> Json:
        return {
            "asked": self.asked.model_dump(),
            "settings": self.agent.settings.model_dump() | {"opponent": self.agent.opponent},
            "started": self.started,
            "title": str(self.agent.game),
            "generation": self.agent.generation,
            "played": self.agent.progress[0],
        }

    def view(self, key: str, generation: int | None = None) -> Json:
        """Return the JSON that the page draws, with the population of `generation`.

        The default is the current generation, or the previous one if the current one has not played a game yet.
        """
        agent = self.agent
        genome = agent.genome
        played, games, rated = agent.progress
        if generation is None:
            generation = agent.generation if played else max(agent.generation - 1, 0)
        population = agent.population if generation == agent.generation else agent.history.population(generation)
        title, numbers, heights = genome.bars(agent.champion)
        live = [count.state for count in counts(agent.game)]
        on_board = [number_on_board(state) for state in (*live, live[-1].play(0))]
        genes = population.genes.astype(float)
        genes_are_amounts = genome.kind == "actions"
        if genes_are_amounts:
            genes += 1  # Action `a` takes `a + 1`.
            marks = [str(int(gene) + 1) for gene in agent.champion]
            alleles = [f"Takes {move}" for move in agent.game.moves[0]]
        else:
            marks = ["▲" if peak else "" for peak in genome.peaks(agent.champion)]
            alleles = [
                f"{band / genome.alleles:g} to {(band + 1) / genome.alleles:g}" for band in range(genome.alleles)
            ]
        return {
            "id": key,
            **self.asked.model_dump(),
            "seatNames": agent.game.seat_names,
            "generation": agent.generation,
            "atLimit": agent.generation >= MAX_GENERATIONS,
            "progress": {"played": played, "games": games, "rated": rated},
            "lastGame": _last_game(agent),
            "rules": agent.game.describe_rules(),
            "rule": rule_json(agent, agent.game),
            "counts": list(numbers),
            "labels": [on_board[min(number, len(on_board) - 1)] for number in numbers],
            "amounts": genes_are_amounts,
            "champion": {"title": title, "heights": heights.tolist(), "marks": marks},
            "shown": generation,
            "alleles": alleles,
            "shares": (genome.allele_counts(population.genes) / len(population.genes)).tolist(),
            "genes": np.round(genes, 2).tolist(),
            "wins": population.wins.tolist(),
        }


def create(runs: Path) -> APIRouter:
    """Return the evolution page's router. Populations are stored, and champions are saved, in the folder `runs`."""
    routes = APIRouter(prefix="/api/evolutions")
    store = SessionStore("population", runs, MAX_POPULATIONS, _Evolution.restored)

    def saved_view(key: str, evolution: _Evolution, generation: int | None = None) -> Json:
        return evolution.view(key, generation) | {"warning": store.save(key, evolution.description())}

    @routes.get("")
    def games() -> list[str]:
        return [name for name in catalog.names() if _is_counting(catalog.load(name))]

    @routes.post("")
    def begin(asked: NewEvolution) -> Json:
        key = store.add(_Evolution.new(asked))
        with store.using(key) as evolution:
            return saved_view(key, evolution)

    @routes.get("/all")
    def stored() -> list[Json]:
        """List all stored populations, with the most recently used first."""
        return [{"id": key, **description} for key, description in store.descriptions()]

    @routes.post("/{key}/save")
    def save(key: str) -> Json:
        """Save the champion as a run. Its name holds the key and the generation, so saving again changes nothing."""
        with store.using(key) as evolution:
            name = f"{evolution.agent.game.name}-champion-{key[:6]}-{evolution.agent.generation}"
            try:
                if not (runs / name).exists():
                    evolution.agent.save(runs / name)
            except OSError as error:
                raise GamesenvError(f"The champion cannot be saved in {runs}: {error.strerror}.") from None
        return {"run": str(runs / name), "seat": f"run:{name}"}

    @routes.post("/{key}/delete")
    def delete(key: str) -> Json:
        """Delete a population. A champion that was saved as a run is kept."""
        store.delete(key)
        return {}

    @routes.get("/{key}")
    def look(key: str, generation: int | None = None) -> Json:
        with store.using(key) as evolution:
            return saved_view(key, evolution, generation)

    @routes.post("/{key}/step")
    def step(key: str, asked: Step) -> Json:
        with store.using(key) as evolution:
            if asked.unit == "reset":
                evolution.agent.reset()
            elif evolution.agent.generation < MAX_GENERATIONS:
                evolution.agent.step(asked.unit)
            return saved_view(key, evolution)

    return routes
