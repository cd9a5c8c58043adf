"""Substitutions that turn a tool's name into its full path."""

from __future__ import annotations

import os
import re

import lit.util

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lit.llvm.config import LLVMConfig

# A pattern must hold a name between word boundaries; lit silently drops any other.
_TOOL_PATTERN = re.compile(r"\\?(?P<pipe>\| )?\W+b(?P<name>\S+)\\b\W*")


class FindTool:
    """A tool to look for by name. A `--param` of that name gives its command instead."""

    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, config: LLVMConfig, dirs: str) -> str | None:
        command: str | None = config.lit_config.params.get(self.name)
        if command is None:
            command = lit.util.which(self.name, dirs)
        verifies = self.name == "llc" and os.environ.get("LLVM_ENABLE_MACHINE_VERIFIER") == "1"
        return f"{command} -verify-machineinstrs" if command and verifies else command


def _guard(opening: str, characters: str | None) -> str:
    return f"{opening}({'|'.join(map(re.escape, characters))}))" if characters else ""


class ToolSubst:
    """Replaces `key` with `command`, which is by default the tool of that name.

    The key must stand as a word, with none of `pre` just before it and none of `post` just after;
    with `verbatim` it is the whole pattern. `unresolved` says what a missing tool leads to: `warn`,
    `fatal`, `ignore`, or `break` to drop every substitution of the same call.
    """

    def __init__(
        self,
        key: str,
        command: object = None,
        pre: str | None = r".-^/\<",
        post: str | None = "-.",
        verbatim: bool = False,
        unresolved: str = "warn",
        extra_args: list[str] | None = None,
        launcher: str | None = None,
    ) -> None:
        self.key = key
        self.command = FindTool(key) if command is None else command
        self.unresolved = unresolved
        self.extra_args = extra_args
        self.launcher = launcher
        self.was_resolved = False
        self.regex = key
        if not verbatim:
            # As in lit, punctuation at the key's end is lost.
            parts = re.match(r"(\W*)(.*\w)", key, re.DOTALL)
            if not parts:
                raise ValueError(f"the key {key!r} holds no word; pass verbatim=True for a pattern")
            self.regex = rf"{_guard('(?<!', pre)}{parts[1]}\b{parts[2]}\b{_guard('(?!', post)}"

    def resolve(self, config: LLVMConfig, search_dirs: str) -> tuple[str, str, str | None] | None:
        """The pattern, the pipe sign that it starts with if any, and the command."""
        shape = _TOOL_PATTERN.fullmatch(self.regex)
        if not shape:
            return None
        command = self._find(config, search_dirs)
        complaint = f"Did not find {shape['name']} in {search_dirs}"
        if command:
            words = [self.launcher] if self.launcher else []
            command = " ".join([*words, command, *(self.extra_args or ())])
        elif self.unresolved == "ignore":
            return None
        elif self.unresolved == "fatal":
            config.lit_config.fatal(complaint)
        elif self.unresolved == "warn":
            config.lit_config.note(complaint)
            command = os.path.join(config.config.llvm_tools_dir, shape["name"])
        elif self.unresolved != "break":
            raise ValueError(f"unresolved={self.unresolved!r} is not warn, fatal, ignore or break")
        self.was_resolved = bool(command)
        return self.regex, shape["pipe"] or "", command

    def _find(self, config: LLVMConfig, search_dirs: str) -> str | None:
        if not isinstance(self.command, FindTool):
            return str(self.command)
        found = self.command.resolve(config, search_dirs)
        # A tool that a suite can do without is one whose absence it wants to know of.
        if found or self.unresolved in ("ignore", "break"):
            return found
        return lit.util.stand_in(self.command.name)
