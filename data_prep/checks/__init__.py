"""Checks of held-out and trusted text against the corpus."""
