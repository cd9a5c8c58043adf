"""The features that `lit.llvm` derives from the machine and from a build's site config."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

# By the start of `sys.platform`.
_SYSTEMS = {
    "aix": "aix",
    "cygwin": "cygwin",
    "darwin": "darwin",
    "freebsd": "freebsd",
    "linux": "linux",
    "netbsd": "netbsd",
    "sunos": "solaris",
    "win32": "windows",
    "zos": "zos",
}
_SANITIZERS = {
    "address": "asan",
    "hwaddress": "hwasan",
    "memory": "msan",
    "memorywithorigins": "msan",
    "thread": "tsan",
    "undefined": "ubsan",
}
_SWITCHES = {"have_zlib": "zlib", "have_zstd": "zstd", "reverse_iteration": "reverse_iteration"}
# By the target triple's first letters, so that most patterns are never compiled.
_TARGETS = {
    "aa": {"aarch64": "target-aarch64"},
    "ar": {"arm64": "target-aarch64", "arm(?!64)": "target-arm"},
    "i": {"i.86": "target-x86"},
    "lo": {"loongarch64": "target-loongarch64"},
    "pp": {"ppc64le.*-linux": "target=powerpc64le-linux"},
    # As in lit, the 32-bit triple needs one more letter after "elf".
    "ri": {"riscv64-.*-elf": "target-riscv64", "riscv32-.*-elf.": "target-riscv32"},
    "x8": {
        "x86_64": "target-x86_64",
        "x86_64.*-apple": "x86_64-apple",
        "x86_64.*-linux": "x86_64-linux",
    },
}


def of_machine() -> Iterator[str]:
    for start, system in _SYSTEMS.items():
        if sys.platform.startswith(start):
            yield f"system-{system}"
    if sys.platform != "win32":
        yield "symlinks"
    if sys.platform == "win32" or os.getuid() != 0:
        yield "non-root-user"


def of_build(config: Any) -> Iterator[str]:
    host, target = getattr(config, "host_triple", None), getattr(config, "target_triple", None)
    yield from (f"host={host}", f"target={target}")
    if host and host == target:
        yield "native"
    for start, patterns in _TARGETS.items():
        if target and target.startswith(start):
            yield from (name for regex, name in patterns.items() if re.match(regex, target))
    sanitizers = getattr(config, "llvm_use_sanitizer", "").lower().split(";")
    yield from (_SANITIZERS[name] for name in sanitizers if name in _SANITIZERS)
    yield from (name for switch, name in _SWITCHES.items() if getattr(config, switch, None))
