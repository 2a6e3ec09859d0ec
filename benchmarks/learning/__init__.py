"""The benchmarks of training: its speed, its reliability, and the strength of the agents that it produces."""
