"""The `gamesenv` command, and functions that train, sweep and report. Importing it does not import torch."""

from gamesenv_train.api import summarize, train
from gamesenv_train.experiments import report, sweep

__all__ = ["report", "summarize", "sweep", "train"]
