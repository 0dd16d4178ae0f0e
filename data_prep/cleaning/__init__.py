"""Cleaning as a job of its own: the kept and the rejected pairs of a prepared corpus, as files like its inputs."""
