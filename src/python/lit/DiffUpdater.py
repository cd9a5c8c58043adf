"""The updater that `--update-tests` comes with: it makes a failed `diff` pass.

It copies the test's output over the reference. Of the two files, the reference is the only one that
`split-file` cut from the test, else the only one named `*.expected`, else the only one without
`.tmp` in its path.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tempfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

_PART_HEADER = re.compile(rb"^(?://|.)--- (.*?)[ \t\r]*(?:\n|\Z)", re.MULTILINE)


def diff_test_updater(result: Any, test: Any, commands: list[str]) -> str | None:
    words = [word for word in result.command.args if not word.startswith("-")]
    if len(words) != 3 or words[0] != "diff":
        return None
    names = words[1:]
    cwd = getattr(result, "cwd", "")
    paths = [os.path.join(cwd, name) for name in names]
    test_file = test.getFilePath()
    folders = list(_split_folders(commands, test_file, cwd))
    with open(test_file, "rb") as file:
        text = file.read()
    parts = [_part_of(text, folders, path) for path in paths]

    clues = (
        [part is not None for part in parts],
        [name.endswith(".expected") for name in names],
        [".tmp" not in name for name in names],
    )
    reference = next((clue.index(True) for clue in clues if clue.count(True) == 1), None)
    if reference is None:
        return f"update-diff-test: could not deduce source and target from {' and '.join(names)}"

    with open(paths[1 - reference], "rb") as file:
        output = file.read()
    target = names[reference]
    if header := parts[reference]:
        following = _PART_HEADER.search(text, header.end())
        rest = text[following.start() :] if following else b""
        # Without a line break on both sides, the output would swallow a header.
        pieces = [text[: header.end()], output, rest]
        pieces = [piece for piece in pieces if piece]
        closed = [piece if piece.endswith(b"\n") else piece + b"\n" for piece in pieces[:-1]]
        _replace(test_file, b"".join([*closed, pieces[-1]]))
        target = f"slice {os.fsdecode(header[1])} in {test_file}"
    else:
        _replace(paths[reference], output)
    return f"update-diff-test: copied {names[1 - reference]} to {target}"


def _is_same_file(left: str, right: str) -> bool:
    return os.path.exists(left) and os.path.exists(right) and os.path.samefile(left, right)


def _split_folders(commands: list[str], test_file: str, cwd: str) -> Iterator[str]:
    """The folders into which the script splits its own file."""
    for command in commands:
        if "split-file" not in command:
            continue
        # POSIX rules would eat the backslashes of Windows paths.
        words = [word.strip("'\"") for word in shlex.split(command, posix=False)]
        words = [word for word in words if not word.startswith("-")]
        for tool, source, folder in zip(words, words[1:], words[2:]):
            name = os.path.splitext(os.path.basename(tool))[0]
            if name == "split-file" and _is_same_file(source, test_file):
                yield os.path.join(cwd, folder)


def _part_of(text: bytes, folders: list[str], path: str) -> re.Match[bytes] | None:
    """The header of the test's part that became the file at `path`."""
    for header in _PART_HEADER.finditer(text):
        name = os.fsdecode(header[1])
        if any(_is_same_file(os.path.join(folder, name), path) for folder in folders):
            return header
    return None


def _replace(path: str, content: bytes) -> None:
    """Leaves the old content or the new, whenever the run is stopped."""
    path = os.path.realpath(path)
    if not os.path.exists(path):
        with open(path, "wb") as created:
            created.write(content)
        return
    with tempfile.NamedTemporaryFile(dir=os.path.dirname(path), prefix=".", delete=False) as file:
        file.write(content)
    shutil.copymode(path, file.name)
    os.replace(file.name, path)
