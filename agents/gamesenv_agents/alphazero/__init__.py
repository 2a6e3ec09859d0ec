"""AlphaZero: a network that learns from its own search, in self-play."""
