"""Reversi and Tricolore, the games in which a placed disc flips the runs of discs that it encloses."""
