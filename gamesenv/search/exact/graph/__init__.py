"""Solves a position by listing every position that can follow it."""
