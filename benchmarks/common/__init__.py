"""The helpers that the benchmarks share. They import each other relatively, since this package has two names."""
