"""Files of game records. `reader.read` takes every format, and each other module handles one of them."""
