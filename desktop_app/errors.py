"""The failures that a user is told about. Any other exception is a bug."""


class PolyclinicError(ValueError):
    """Its message names the cause in a clinician's words, and is shown as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
