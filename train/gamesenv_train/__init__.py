"""The command line, and the experiments beneath it. Importing it does not import torch."""

from gamesenv_train.api import summarize, train
from gamesenv_train.experiments import report, sweep

__all__ = ["report", "summarize", "sweep", "train"]
