"""The command line, and the recipes and run folders behind `gamesenv train`."""
