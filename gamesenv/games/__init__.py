"""The games: their rules, notation, pictures and heuristics. Only this package knows one game from another."""
