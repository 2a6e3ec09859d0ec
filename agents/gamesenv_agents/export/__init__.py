"""Exports trained networks to ONNX, for programs that have neither torch nor Numba."""
