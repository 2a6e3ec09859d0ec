"""The exact solvers. `solver.py` is the entry point, and `chooser.py` picks one of the `methods` for each position."""
