"""Playing against any `Player`, in a terminal or a browser."""
