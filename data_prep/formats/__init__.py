"""Parallel text as people save it. `pairs.read_pairs` is the way in."""
