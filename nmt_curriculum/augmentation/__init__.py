"""Changes training pairs as they are drawn."""
