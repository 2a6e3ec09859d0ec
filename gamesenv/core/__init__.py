"""The machinery that every game runs on. Nothing here knows one game from another."""
