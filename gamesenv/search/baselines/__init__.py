"""Searches that need no network: depth-limited alpha-beta and UCT."""
