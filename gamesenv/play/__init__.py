"""Interactive play against any `Player`: in a terminal, a browser or a notebook, or through an engine protocol."""
