"""Describes exceptions that a suite's Python raised."""

from __future__ import annotations

import os
import sys

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

# How Python words a missing module, module attribute or import, and a missing method.
_MISSING_NAME = (
    (r"No module named '(lit\.[\w.]+)'", r"\1"),
    (r"module '(lit(?:\.[\w.]+)?)' has no attribute '(\w+)'", r"\1.\2"),
    (r"cannot import name '(\w+)' from '(lit(?:\.[\w.]+)?)'", r"\2.\1"),
    (r"'LitConfig' object has no attribute '(\w+)'", r"lit_config.\1"),
    (r"'Test' object has no attribute '(\w+)'", r"lit.Test.Test.\1"),
    (r"'LLVMConfig' object has no attribute '(\w+)'", r"llvm_config.\1"),
)


def describe_current() -> str:
    """The traceback of the exception being handled, from the suite's first frame on."""
    import re
    import traceback

    kind, error, frames = sys.exc_info()
    first = frames
    while first and first.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        first = first.tb_next
    if first is None and not isinstance(error, SyntaxError):
        first = frames
    text = "".join(traceback.format_exception(kind, error, first))
    if isinstance(error, (AttributeError, ImportError)):
        for pattern, name in _MISSING_NAME:
            if found := re.match(pattern, str(error)):
                text += f"fastlit's lit package does not provide {found.expand(name)}\n"
    return text
