"""Evolves players from scratch with the shipped recipes, and measures them.

python benchmarks/genetic.py CASE [SEED]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pettingzoo

import gamesenv
from gamesenv.play.web.champion_rule import rule_json
from gamesenv.play.web.evolution_routes import MAX_GENERATIONS
from gamesenv_agents import Genetic
from gamesenv_agents.genetic.settings import GeneticRunSettings
from gamesenv_train.training.training_run import Training

COUNTING = [
    ("Counting-30", {}),
    ("Stones-21", {}),
    ("Counting-30", {"target": 29}),
    ("Counting-30", {"target": 31}),
    ("Counting-30", {"max_take": 4}),
]
BOARD_MINUTES = {"Tricolore-5x5": 2, "Reversi-4x4": 2}
PLOT = Path(__file__).parent.parent / "docs" / "pictures" / "settling.png"
SETTLED = 0.9


def optimal_seeds(game: gamesenv.Game, recipe: str) -> None:
    Genetic(game, recipe=recipe).learn(1)  # Loads the compiled code.
    optimal, seconds = 0, []
    for seed in range(40):
        started = time.perf_counter()
        agent = Genetic(game, recipe=recipe, seed=seed).learn()
        seconds.append(time.perf_counter() - started)
        optimal += gamesenv.grade(agent, game).optimal_share == 1
    print(f"{game}, {recipe}: optimal from every won count in {optimal} of 40 seeds; {max(seconds):.2f} s at most")


def page(name: str) -> None:
    """As the browser's evolution page runs it."""
    generations = []
    for seed in range(20):
        agent = Genetic(name, seed=seed)
        while agent.generation < MAX_GENERATIONS and not rule_json(agent, agent.game)["perfect"]:
            agent.step("generation")
        generations.append(agent.generation)
    print(f"{name}: perfect from generation {sorted(generations)}; the page stops at {MAX_GENERATIONS}")


def settling(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each gene, the generation from which one allele keeps 90% of the population, and that allele."""
    _, shares = Genetic("Stones-21", recipe="gauntlet", seed=seed).learn().history.allele_shares()
    alleles = shares[-1].argmax(axis=1)
    held = shares[:, np.arange(len(alleles)), alleles] >= SETTLED
    return len(held) - np.cumprod(held[::-1], axis=0).sum(axis=0), alleles


def gauntlet() -> None:
    from matplotlib.figure import Figure
    from scipy.stats import spearmanr

    # With one stone left there is no choice.
    generations, alleles = (np.array(each)[:, :-1] for each in zip(*map(settling, range(20)), strict=True))
    taken, medians = np.arange(generations.shape[1]), np.median(generations, axis=0)
    won = taken % 4 != 0
    figure = Figure((8, 3.8), dpi=110, layout="constrained")
    axes, jitter = figure.subplots(), np.linspace(-0.22, 0.22, len(generations))[:, None]
    for genes, colour, marker, label in ((won, "#1f6fb2", "o", "a won count"), (~won, "#c9772b", "s", "a lost count")):
        axes.scatter(taken[genes] + jitter, generations[:, genes], 9, colour, marker=marker, alpha=0.35, linewidths=0)
        axes.plot(taken[genes], medians[genes], marker, color=colour, markeredgecolor="white", ms=8, label=label)
    axes.set(
        xlabel="Gene: stones taken so far", ylabel="Generation from which it is settled", xticks=taken, ylim=(0, None)
    )
    axes.legend(title="Median of 20 seeds at", loc="upper center", bbox_to_anchor=(1.13, 1), frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PLOT)
    print("Median generation by gene:", medians.tolist(), f"; never settled: {(generations == 200).mean():.0%}")
    print(f"Rank correlation of a won count with it: {spearmanr(taken[won], medians[won]).statistic:.2f}")
    print("Share of seeds with the winning amount:", (alleles + 1 == -taken % 4).mean(axis=0)[won].tolist())


def board(game: gamesenv.Game, seed: int) -> None:
    folder = Path(tempfile.mkdtemp(prefix="gamesenv-"))
    Training(game, GeneticRunSettings(minutes=BOARD_MINUTES[game.name], opponent="random", seed=seed)).run(folder)
    result, grade = gamesenv.evaluate(folder, game, games=4000, seed=1), gamesenv.grade(folder, game)
    print(f"{game}, seed {seed}, in {folder}: {result.mean_return:.3f} against random, worst case {grade.worst_case}")


def tic_tac_toe(seed: int) -> None:
    env, returns = pettingzoo.make("aec", "classic/tictactoe-v3"), np.zeros(2)
    agent, rng = Genetic(env, opponent="random", seed=seed).learn(minutes=0.5), np.random.default_rng(seed)
    for game in range(2000):
        env.reset(seed=game)
        for name in env.agent_iter():
            (seen, reward, done, *_), ours = env.last(), name == env.possible_agents[game % 2]
            returns[game % 2] += reward * ours / 1000
            legal = np.flatnonzero(seen["action_mask"])
            env.step(None if done else int(agent.predict(seen)[0] if ours else rng.choice(legal)))
    print(f"tic-tac-toe, seed {seed}: mean return against random by seat {returns.round(3)}")


def main(case: str, seed: int) -> None:
    if case == "league":
        optimal_seeds(gamesenv.load("Counting-30"), "league")
    elif case == "gauntlet":
        gauntlet()
    elif case == "default":
        for name, options in COUNTING:
            optimal_seeds(gamesenv.load(name, **options), "default")
    elif case == "page":
        page("Stones-21")
        page("Counting-30")
    elif case in BOARD_MINUTES:
        board(gamesenv.load(case), seed)
    elif case == "tic-tac-toe":
        tic_tac_toe(seed)
    else:
        sys.exit(f"{__doc__}\nCases: league, gauntlet, default, page, {', '.join(BOARD_MINUTES)}, tic-tac-toe")


if __name__ == "__main__":
    main("".join(sys.argv[1:2]), int("".join(sys.argv[2:3]) or 0))
