"""The shapes that describe a position, and the code that paints them."""
