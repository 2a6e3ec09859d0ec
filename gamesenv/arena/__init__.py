"""Matches, ratings, and grades against perfect play."""
