"""The error for mistakes that a user can mend."""


class InputError(ValueError):
    """Bad input or options. The message names the cause and the remedy; commands print it and exit with status 2."""
