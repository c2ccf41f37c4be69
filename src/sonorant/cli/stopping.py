"""How a command ends when it is told to, or when its results cannot be printed."""

import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sonorant.files import discard_drafts, unwritable

_GRACE = 3.0  # seconds for threads to finish, since one may hold an hour of sound
_SHOW_CURSOR = "\x1b[?25h"
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def stopping() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal all end it soon, and leave no draft behind."""
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, _stop) for number in heeded}
    try:
        try:
            yield
        finally:
            with suppress(BrokenPipeError):
                sys.stdout.flush()
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        try:
            sys.stdout.flush()
        except OSError:  # the exit would try again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise unwritable(error.filename or "the output", error) from error
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _stop(number: int, _: object) -> None:
    timer = threading.Timer(_GRACE, _leave, [128 + number])
    timer.daemon = True
    timer.start()
    raise SystemExit(128 + number)


def _leave(status: int) -> None:
    with suppress(OSError):
        if sys.stderr.isatty():  # the progress bars hid it
            os.write(sys.stderr.fileno(), _SHOW_CURSOR.encode())
    discard_drafts()
    os._exit(status)
