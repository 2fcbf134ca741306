"""Turns the operating system's refusals into a sentence with a cure."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from models.errors import UserError

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def explaining_os_errors(folder: Path) -> Iterator[None]:
    """`folder` is where the block writes, for the errors that name no file."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        # HDF5 gives the number only in its text.
        in_text = re.search(r"errno = ([0-9]+)", str(error))
        number = int(in_text[1]) if in_text else getattr(error, "errno", None)
        place = getattr(error, "filename", None)
        if number in FULL:
            raise UserError(
                f"There is no room left to write in {Path(place).parent if place else folder}; free some "
                "(`egopass clean` lists what can go) and run again, which keeps all that is finished."
            ) from error
        if isinstance(error, OSError) and place:
            raise UserError(f"{place}: {error.strerror}; check that path and its permissions.") from error
        raise
