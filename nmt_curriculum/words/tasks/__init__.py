"""The tasks that score word vectors."""
