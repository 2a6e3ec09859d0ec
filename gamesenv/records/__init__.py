"""Readers for files of game records. `reader.read` accepts every format, and calls the module for that format."""
