"""Pictures and the files about them: reading, caching and augmenting."""
