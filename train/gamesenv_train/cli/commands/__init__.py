"""The commands, one in each file. They import torch only when they run, so that `--help` is quick."""
