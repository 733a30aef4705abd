"""The `glueball` command, which is compiled into the package."""

import os
import signal
import sys

from glueball import _core


def main() -> int:
    """Runs the command on `sys.argv`, and returns its exit status."""
    # Python's handler only sets a flag, which nothing would look at until the command is over.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core._run_command([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
