"""The routes of the browser's evolution page. They are here because the suite does not know the agents."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from fastapi import APIRouter
from pydantic import Field

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.play.web import views
from gamesenv.play.web.app import RequestBody
from gamesenv.play.web.session_store import SessionStore
from gamesenv.play.web.views import Json

if TYPE_CHECKING:
    from gamesenv_agents import Genetic

MAX_POPULATIONS = 16
MAX_GENERATIONS = 1000


class NewEvolution(RequestBody):
    game: str
    recipe: Literal["default", "league", "gauntlet"]
    seed: int = Field(0, ge=0, lt=2**31)
    replaces: str | None = None


class Step(RequestBody):
    unit: Literal["game", "individual", "generation", "reset"]


def _is_counting(game: Game) -> bool:
    """Whether the observation is a count, so that each gene stands for one."""
    return len(game.observation_shape) == 1 and game.new(0).observation().sum() == 1


def _player_name(player: int, population: int) -> str:
    if player < 0:
        return "Random"
    return f"Individual {player}" if player < population else "A past champion"


def _last_game(agent: "Genetic") -> Json | None:
    played = agent.last_game
    if played is None:
        return None
    names = [_player_name(player, agent.settings.population) for player in played.seating]
    end = agent.game.replay(played.actions)
    players = [f"{seat}: {name}" for seat, name in zip(agent.game.seat_names, names, strict=True)]
    return {"players": players, "moves": end.history, "status": end.status(), "board": views.board_json(end)}


@dataclass
class _Evolution:
    agent: "Genetic"
    asked: NewEvolution
    lock: threading.Lock = field(default_factory=threading.Lock)

    def view(self, key: str, generation: int | None = None) -> Json:
        """By default of the generation that is playing, or of the one before if that has played no game yet."""
        agent = self.agent
        genome = agent.genome
        played, games, rated = agent.progress
        if generation is None:
            generation = agent.generation if played else max(agent.generation - 1, 0)
        population = agent.population if generation == agent.generation else agent.history.population(generation)
        title, numbers, heights = genome.bars(agent.champion)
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
            **self.asked.model_dump(exclude={"replaces"}),
            "generation": agent.generation,
            "atLimit": agent.generation >= MAX_GENERATIONS,
            "progress": {"played": played, "games": games, "rated": rated},
            "lastGame": _last_game(agent),
            "counts": list(numbers),
            "amounts": genes_are_amounts,
            "champion": {"title": title, "heights": heights.tolist(), "marks": marks},
            "shown": generation,
            "alleles": alleles,
            "shares": (genome.allele_counts(population.genes) / len(population.genes)).tolist(),
            "genes": np.round(genes, 2).tolist(),
            "wins": population.wins.tolist(),
        }


def create() -> APIRouter:
    routes = APIRouter(prefix="/api/evolutions")
    store = SessionStore[_Evolution]("population", MAX_POPULATIONS)

    @routes.get("")
    def games() -> list[str]:
        return [name for name in gamesenv.names() if _is_counting(gamesenv.load(name))]

    @routes.post("")
    def begin(asked: NewEvolution) -> Json:
        from gamesenv_agents import Genetic

        game = gamesenv.load(asked.game)
        if not _is_counting(game):
            raise GamesenvError(f"This page evolves the counting games, not {game}.")
        evolution = _Evolution(Genetic(game, recipe=asked.recipe, seed=asked.seed), asked)
        store.remove(asked.replaces)
        return evolution.view(store.add(evolution))

    @routes.get("/{key}")
    def look(key: str, generation: int | None = None) -> Json:
        evolution = store.get(key)
        with evolution.lock:
            return evolution.view(key, generation)

    @routes.post("/{key}/step")
    def step(key: str, asked: Step) -> Json:
        evolution = store.get(key)
        with evolution.lock:
            if asked.unit == "reset":
                evolution.agent.reset()
            elif evolution.agent.generation >= MAX_GENERATIONS:
                raise GamesenvError(f"This page stops at {MAX_GENERATIONS:,} generations. Reset to start again.")
            else:
                evolution.agent.step(asked.unit)
            return evolution.view(key)

    return routes
