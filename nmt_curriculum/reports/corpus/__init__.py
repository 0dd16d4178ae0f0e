"""The report on a prepared corpus: ``inspect DATA``."""
