"""How any agent is stored: run folders, checkpoints and their migrations. `config` needs no torch."""
