"""Tree search guided by an evaluator, for many positions at once. It knows neither the game nor the network."""
