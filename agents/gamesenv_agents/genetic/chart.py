"""An individual's genes as a bar chart for the terminal."""

import numpy as np

from gamesenv_agents.genetic.genomes import Genome
from gamesenv_agents.genetic.policy import Genes

_BLOCKS = " ▁▂▃▄▅▆▇█"
_LINES = 3
_MOST_BARS = 39
"""The largest number of bars that fit in 80 columns."""


def champion_chart(genome: Genome, champion: Genes, generations: int) -> str:
    """Return a title and a chart of vertical bars. Each bar's number is written downwards below it."""
    title, numbers, heights = genome.bars(champion)
    if len(numbers) > _MOST_BARS:
        title = f"{title} (the last {_MOST_BARS})"
        numbers = numbers[-_MOST_BARS:]
        heights = heights[-_MOST_BARS:]
    lines = [f"The champion's {title}, after {generations:,} generations:"]

    eighths = np.maximum(np.rint(heights * 8 * _LINES), 1).astype(int)
    for line in reversed(range(_LINES)):
        levels = (eighths - 8 * line).clip(0, 8)
        lines.append(" ".join(_BLOCKS[level] for level in levels).rstrip())

    width = len(str(numbers[-1]))
    labels = [f"{number:{width}}" for number in numbers]
    lines += [" ".join(digits).rstrip() for digits in zip(*labels, strict=True)]

    if genome.kind == "values":
        peaks = genome.peaks(champion)[-len(numbers) :]
        lines.append(" ".join("^" if peak else " " for peak in peaks) + "  stops here")
    return "\n".join(lines)
