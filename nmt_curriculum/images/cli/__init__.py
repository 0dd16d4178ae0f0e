"""The ``images`` commands."""
