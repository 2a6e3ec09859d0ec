"""Tree search and exact solvers, compiled once for all games."""
