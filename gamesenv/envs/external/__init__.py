"""A turn-based PettingZoo environment of somebody else's as a `Game`, through PettingZoo's API alone."""
