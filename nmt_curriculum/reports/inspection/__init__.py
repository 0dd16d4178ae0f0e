"""What a run's policy did: its history, its stages, and the views of them that ``inspect`` gives."""
