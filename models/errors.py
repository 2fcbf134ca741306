"""Failures that the user can cure. They are shown as one message, without a traceback."""


class UserError(Exception):
    """The message names the file or setting, what was found, and the cure."""


class UnreadableSource(UserError):
    """One video or folder of pictures cannot be read. The others still run."""


class Damaged(UserError):
    """A file that should be one of ours is cut off, corrupt or foreign."""
