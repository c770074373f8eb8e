"""The errors and warnings that users see."""


class RunnerError(Exception):
    """A wrong call or bad input. The message is one line that names the cause."""


class RunnerWarning(UserWarning):
    """Something could not be recorded. The script goes on."""
