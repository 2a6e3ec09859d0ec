"""Self-play: the games in flight, the actors that play them, and the training examples that they yield."""
