"""The parts of a search: proposing weights, running a trial, and storing and reporting the results."""
