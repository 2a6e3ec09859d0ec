"""The scripts that measure the figures in the manual. Run them from the root of the repository.

A script in this folder runs by its path, and imports the helpers as `common`. A script in a subfolder runs with
`python -m`, and imports them as `benchmarks.common`. Every script takes `--tiny`, which `common/tiny.py` describes.
"""
