"""The steps from raw files to ranked bins."""
