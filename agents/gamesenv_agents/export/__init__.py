"""Networks in ONNX, for programs that have neither torch nor Numba."""
