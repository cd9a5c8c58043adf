"""The entry point that launcher scripts call."""

from __future__ import annotations

import os
import sys

from lit._fastlit import launcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def main(builtin_params: dict[str, Any] | None = None) -> NoReturn:
    """Runs fastlit on this process's arguments, with defaults for `lit_config.params`."""
    if launcher.is_reading:
        raise launcher.Reached(builtin_params or {})
    import shutil
    import subprocess

    beside_python = shutil.which("fastlit", path=os.path.dirname(sys.executable))
    program = os.environ.get(launcher.RUNNER_VARIABLE) or beside_python or shutil.which("fastlit")
    if not program:
        sys.exit("lit.main.main: cannot find the fastlit program on PATH")
    os.environ["FASTLIT_PYTHON"] = sys.executable
    os.environ[launcher.PARAMS_VARIABLE] = repr(builtin_params or {})
    # The name `lit` turns subcommands off.
    command = ["lit", *sys.argv[1:]]
    sys.stdout.flush()
    if os.name == "nt":
        sys.exit(subprocess.call(command, executable=program))
    os.execv(program, command)
