"""The error for bad benchmark input."""


class DataError(ValueError):
    """A data set, shot file or picture cannot be used. The message names the place and the fix."""
