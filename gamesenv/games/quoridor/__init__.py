"""Quoridor for two or four players, on boards up to 9x9."""
