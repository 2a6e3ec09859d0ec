"""Exact alpha-beta for games that end in a margin, such as Reversi."""
