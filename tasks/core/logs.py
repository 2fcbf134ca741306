"""Our lines go to the terminal plain, and a user's mistake gets no traceback."""

import logging

from models.errors import UserError


def set_up_logging() -> None:
    """Safe to repeat. A worker that was spawned, as on macOS, has to do it again."""
    log = logging.getLogger("egopass")
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        log.propagate = False
    logging.getLogger("luigi-interface").addFilter(_is_no_user_error)


def _is_no_user_error(record: logging.LogRecord) -> bool:
    """The task has shown its sentence; Luigi would add a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], UserError))
