"""Noise scores for sentence pairs. `base.fit_scorer` is the way in."""
