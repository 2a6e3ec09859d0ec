"""Pattern tables, and the forward pass of a small network in compiled code. It needs no torch."""
