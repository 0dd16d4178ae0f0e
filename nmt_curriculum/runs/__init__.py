"""What a run stores, and readers for it."""
