"""What lies behind `core/jit.py`: compiling kernels, naming and caching the result, and showing the work."""
