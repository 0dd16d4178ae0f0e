"""Text as people write it, around a model that knows tidy sentences. Nothing here needs PyTorch."""
