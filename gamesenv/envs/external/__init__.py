"""An adapter that turns a third-party turn-based PettingZoo environment into a `Game`."""
