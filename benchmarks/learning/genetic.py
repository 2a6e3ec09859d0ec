"""Evolve players from scratch with the shipped recipes, and measure them.

python -m benchmarks.learning.genetic league|gauntlet|default|page
python -m benchmarks.learning.genetic Tricolore-5x5|Reversi-4x4|tic-tac-toe [SEED]

The manual's page on the genetic agent describes the cases. `gauntlet` rewrites the picture on that page.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pettingzoo

import gamesenv
import gamesenv_train
from benchmarks.common.tiny import output, pick
from gamesenv.play.web.champion_rule import rule_json
from gamesenv.play.web.evolution_routes import MAX_GENERATIONS
from gamesenv_agents import Genetic

COUNTING = [
    ("Counting-30", {}),
    ("Stones-21", {}),
    ("Counting-30", {"target": 29}),
    ("Counting-30", {"target": 31}),
    ("Counting-30", {"max_take": 4}),
]
BOARDS = ("Tricolore-5x5", "Reversi-4x4")
BOARD_MINUTES = pick(2, 0.001)
PLOT = Path(__file__).parents[2] / "docs" / "pictures" / "settling.png"
SETTLED = 0.9
"""A gene has settled once one allele keeps this share of the population."""
SEEDS = pick(20, 2)
SEEDS_TO_GRADE = pick(40, 1)
TIC_TAC_TOE_GAMES_A_SEAT = pick(1000, 2)


def optimal_seeds(game: gamesenv.Game, recipe: str) -> None:
    """Print how many seeds of a recipe evolve a player that is optimal in every won position, and the longest time."""
    Genetic(game, recipe=recipe).learn(1)  # This loads the compiled code.
    optimal, seconds = 0, []
    for seed in range(SEEDS_TO_GRADE):
        started = time.perf_counter()
        agent = Genetic(game, recipe=recipe, seed=seed).learn(pick(None, 2))
        seconds.append(time.perf_counter() - started)
        optimal += gamesenv.grade(agent, game).optimal_share == 1
    share = f"{optimal} of {SEEDS_TO_GRADE} seeds"
    print(f"{game}, {recipe}: optimal from every won count in {share}; {max(seconds):.2f} s at most")


def page(name: str) -> None:
    """Print the generation in which each seed becomes perfect, when it evolves as on the browser's evolution page."""
    generations = []
    for seed in range(SEEDS):
        agent = Genetic(name, seed=seed)
        while agent.generation < pick(MAX_GENERATIONS, 2) and not rule_json(agent, agent.game)["perfect"]:
            agent.step("generation")
        generations.append(agent.generation)
    print(f"{name}: perfect from generation {sorted(generations)}; the page stops at {MAX_GENERATIONS}")


def settling(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return two arrays with an entry for each gene: the generation in which it settles, and its final allele."""
    _, shares = Genetic("Stones-21", recipe="gauntlet", seed=seed).learn().history.allele_shares()
    alleles = shares[-1].argmax(axis=1)
    held = shares[:, np.arange(len(alleles)), alleles] >= SETTLED
    return len(held) - np.cumprod(held[::-1], axis=0).sum(axis=0), alleles


def gauntlet() -> None:
    """Plot and print when each gene settles under the `gauntlet` recipe on Stones-21."""
    from matplotlib.figure import Figure
    from scipy.stats import spearmanr

    # The last gene is left out, because with one stone left there is no choice.
    generations, alleles = (np.array(each)[:, :-1] for each in zip(*map(settling, range(SEEDS)), strict=True))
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
    axes.legend(title=f"Median of {SEEDS} seeds at", loc="upper center", bbox_to_anchor=(1.13, 1), frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(output(PLOT))
    print("Median generation by gene:", medians.tolist(), f"; never settled: {(generations == 200).mean():.0%}")
    print(f"Rank correlation of a won count with it: {spearmanr(taken[won], medians[won]).statistic:.2f}")
    print("Share of seeds with the winning amount:", (alleles + 1 == -taken % 4).mean(axis=0)[won].tolist())


def board(game: gamesenv.Game, seed: int) -> None:
    """Evolve a player against `random`, and print its mean return and its worst case. The run folder is kept."""
    folder = Path(tempfile.mkdtemp(prefix="gamesenv-"))
    gamesenv_train.train("genetic", game, minutes=BOARD_MINUTES, opponent="random", seed=seed, out=folder)
    result = gamesenv.evaluate(folder, game, games=pick(4000, 4), seed=1)
    grade = gamesenv.grade(folder, game, positions=pick(None, 2))
    print(f"{game}, seed {seed}, in {folder}: {result.mean_return:.3f} against random, worst case {grade.worst_case}")


def tic_tac_toe(seed: int) -> None:
    """Evolve a player for PettingZoo's tic-tac-toe, and print each seat's mean return against random play there."""
    env, returns = pettingzoo.make("aec", "classic/tictactoe-v3"), np.zeros(2)
    agent = Genetic(env, opponent="random", seed=seed, **pick({}, {"population": 8, "games": 2, "playoff": 1}))
    agent.learn(minutes=pick(0.5, 0.001))
    rng = np.random.default_rng(seed)
    for game in range(2 * TIC_TAC_TOE_GAMES_A_SEAT):
        env.reset(seed=game)
        for name in env.agent_iter():
            (seen, reward, done, *_), ours = env.last(), name == env.possible_agents[game % 2]
            returns[game % 2] += reward * ours / TIC_TAC_TOE_GAMES_A_SEAT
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
    elif case in BOARDS:
        board(gamesenv.load(case), seed)
    elif case == "tic-tac-toe":
        tic_tac_toe(seed)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main("".join(sys.argv[1:2]), int("".join(sys.argv[2:3]) or 0))
