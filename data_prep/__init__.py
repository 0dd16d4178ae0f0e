"""From raw parallel text to scored, binned, memory-mapped data."""
