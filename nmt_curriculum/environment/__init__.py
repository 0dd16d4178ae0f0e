"""A sampler and a learner as a Gymnasium environment."""
