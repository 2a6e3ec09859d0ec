"""Pattern tables and the compiled forward pass of a small network. This package does not need torch."""
