"""The settings of the GoogleTest format, which the runner implements."""

from __future__ import annotations

import os
import sys

from lit._fastlit import patches
from lit.formats.base import TestFormat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterable, NoReturn

_RUST_ONLY = (
    "fastlit's lit package does not provide lit.formats.GoogleTest.getTestsInDirectory or "
    ".execute, so a format that changes one of them, or prepareCmd, must replace both whole; "
    "run_under can put a launcher before each program"
)


class GoogleTest(TestFormat):
    def __init__(
        self,
        test_sub_dirs: object,
        test_suffix: str,
        run_under: str | Iterable[str] = (),
        test_prefix: str | None = None,
    ) -> None:
        self.test_sub_dirs = str(test_sub_dirs).split(";")
        self.test_suffixes = {
            test_suffix + (".exe" if os.name == "nt" else ""),
            test_suffix + ".py",
        }
        self.test_prefixes = {test_prefix} if test_prefix else None
        self.run_under = run_under

    def prepareCmd(self, cmd: list[str]) -> list[str]:
        """Puts `run_under` before a command, and Python before a script."""
        launcher = self.run_under
        if isinstance(launcher, str):
            import shlex

            launcher = shlex.split(launcher)
        python = [sys.executable] if cmd[0].endswith(".py") else []
        return [*(launcher or ()), *python, *cmd]

    def getTestsInDirectory(self, *arguments: object) -> NoReturn:
        raise NotImplementedError(_RUST_ONLY)

    def execute(self, *arguments: object) -> NoReturn:
        raise NotImplementedError(_RUST_ONLY)


patches.watch(GoogleTest)
