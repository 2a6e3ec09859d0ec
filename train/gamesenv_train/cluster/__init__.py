"""Self-play and arena games on a Ray cluster."""
