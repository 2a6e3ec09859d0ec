"""Players: the baselines, adapters for users' own policies, and the specs that name them."""
