"""Positions with labels, from games that players play or from a file of records, as arrays for supervised learning."""
