"""Training with fairseq's own Trainer."""
