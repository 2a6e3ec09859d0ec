"""Protocols that run a player as an Othello engine for GUIs and referees. Each module implements one protocol."""
