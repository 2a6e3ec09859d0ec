"""The exact solvers. `solver.py` chooses the method, and each method has a file or a folder."""
