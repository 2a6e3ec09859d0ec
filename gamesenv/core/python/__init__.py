"""Games whose rules are in plain Python, and the back end of `Simulator` that runs them."""
