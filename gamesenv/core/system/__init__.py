"""Files, locks, threads, signals and clocks."""
