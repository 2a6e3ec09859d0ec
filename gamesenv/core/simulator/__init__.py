"""Batches of positions as the rows of an array, with a compiled back end and one in Python."""
