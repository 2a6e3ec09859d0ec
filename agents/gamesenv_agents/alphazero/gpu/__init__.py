"""The fast way to evaluate a torch network on a CUDA device."""
