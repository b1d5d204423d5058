"""The `tracemill` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would put Ctrl-C off until the command has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["tracemill", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
