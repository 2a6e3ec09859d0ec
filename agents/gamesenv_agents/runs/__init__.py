"""The storage of agents: run folders, checkpoints and their migrations. `config` does not import torch."""
