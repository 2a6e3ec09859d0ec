"""The command line, and the experiments beneath it. Importing it does not import torch."""

from gamesenv_train.api import summarize, train

__all__ = ["summarize", "train"]
