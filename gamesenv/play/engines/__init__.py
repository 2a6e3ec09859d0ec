"""A player as an Othello engine, for GUIs and referees. Each module speaks one protocol."""
