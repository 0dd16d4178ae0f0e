"""The command line: one module per command, each with an ``Options`` dataclass and a ``run`` function."""
