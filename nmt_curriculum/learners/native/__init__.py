"""The default learner: a plain PyTorch transformer whose weights convert both ways with fairseq's."""
