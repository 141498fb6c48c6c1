"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message names the place, the value and the remedy in a line or two."""
