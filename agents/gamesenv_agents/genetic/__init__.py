"""The genetic agent: its genomes, the games that measure fitness, and the breeding of new generations."""
