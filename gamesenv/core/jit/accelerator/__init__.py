"""Our own linking and caching of machine code. It builds on Numba's internals, and only saves time."""
