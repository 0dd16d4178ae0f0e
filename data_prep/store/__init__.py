"""The data-bin and the stored text."""
