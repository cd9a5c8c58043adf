"""The settings of the GoogleTest format, which the runner implements."""

from __future__ import annotations

import os

from lit.formats.base import TestFormat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterable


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
