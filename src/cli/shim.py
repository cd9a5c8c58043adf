#!/usr/bin/env python3
"""Written by `fastlit shims`. It is Python because builds run lit as `python3 llvm-lit`."""

import os
import sys

FASTLIT = "@FASTLIT@"

# Configs get the Python that the build chose, with its packages.
os.environ["FASTLIT_PYTHON"] = sys.executable
command = [os.path.splitext(os.path.basename(sys.argv[0]))[0], *sys.argv[1:]]
try:
    if sys.platform == "win32":
        import signal
        import subprocess

        # Ctrl-C reaches fastlit too, which has reports to write before it exits.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command, executable=FASTLIT))
    else:
        import _signal  # type: ignore[import-not-found]  # `signal` is slow to import.

        # Python ignores this signal, and tests would inherit that.
        _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
        os.execv(FASTLIT, command)
except OSError as error:
    problem = f"cannot run {FASTLIT}: {error.strerror}; run 'fastlit shims' again"
    print(f"{command[0]}: error: {problem}", file=sys.stderr)
    sys.exit(2)
