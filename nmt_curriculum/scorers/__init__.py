"""The noise scorers that need PyTorch."""
