"""One training run: its settings, metrics, checkpoints and final evaluation."""
