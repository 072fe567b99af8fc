"""The error that users are meant to see."""


class InputError(ValueError):
    """A file, a checkpoint or a setting cannot be used. The command line prints the message without a traceback."""
