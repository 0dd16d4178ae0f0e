"""Made corpora: a small German-English grammar, and noise of known kinds."""
