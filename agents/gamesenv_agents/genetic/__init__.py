"""The genetic agent: genomes, the games that rate them, and breeding."""
