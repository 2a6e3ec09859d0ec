"""The built-in games, with their rules, notation, pictures and heuristics. No other package tells them apart."""
