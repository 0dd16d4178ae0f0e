"""Using a trained classifier: predictions, and its weights for other libraries."""
