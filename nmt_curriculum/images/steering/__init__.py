"""Image training under a policy: the bins, the environment and its probes."""
