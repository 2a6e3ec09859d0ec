"""Data sets of labelled positions for supervised learning, made by playing games or by reading records."""
