"""The benchmarks that measure the playing strength of the pretrained agents in matches."""
