"""The default scorer and what it measures."""
