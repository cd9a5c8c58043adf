"""Helpers for configs and formats, including those that only older releases of lit had."""

from __future__ import annotations

import os
import sys

from lit._fastlit import engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Container, Iterable, Iterator, Mapping

    from lit.LitConfig import LitConfig

kUseCloseFDs = os.name != "nt"

_BUILT_IN_TOOLS = ("FileCheck", "not", "count", "split-file")
_TRUTH = {
    **dict.fromkeys(("1", "true", "on", "yes"), True),
    **dict.fromkeys(("", "0", "false", "off", "no"), False),
}


def pythonize_bool(value: object) -> bool:
    """Reads a truth value as CMake or a `--param` spells it."""
    if value is None or isinstance(value, (int, float)):
        return bool(value)
    if isinstance(value, str) and value.lower() in _TRUTH:
        return _TRUTH[value.lower()]
    raise ValueError(f'"{value}" is not a valid boolean')


def is_string(value: object) -> bool:
    return isinstance(value, str)


def to_bytes(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode()


def to_string(data: str | bytes) -> str:
    return data if isinstance(data, str) else data.decode(errors="replace")


to_unicode = convert_string = to_string


def make_word_regex(word: str) -> str:
    return rf"\b{word}\b"


def memoize(function: Callable[..., Any]) -> Callable[..., Any]:
    import functools

    return functools.lru_cache(maxsize=None)(function)


def usable_core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


detectCPUs = usable_core_count


def abs_path_preserve_drive(path: Any) -> Any:
    """Resolves links, except on Windows, where substituted drives are there to keep paths short."""
    resolved = os.path.abspath(path) if os.name == "nt" else os.path.realpath(path)
    return resolved if isinstance(path, (str, bytes)) else type(path)(resolved)


def get_windows_extended_path(path: str) -> str:
    """The spelling of a path that is free of Windows's limit on length."""
    if os.name != "nt":
        return path
    path = os.path.abspath(path)
    return "\\\\?\\" + ("UNC" + path[1:] if path.startswith("\\\\") else path)


def mkdir(path: str) -> None:
    if not os.path.isdir(path):
        os.mkdir(path)


def mkdir_p(path: str) -> None:
    os.makedirs(path or ".", exist_ok=True)


def listdir_files(
    dirname: str,
    suffixes: Iterable[str] | None = None,
    exclude_filenames: Container[str] | None = None,
    prefixes: Iterable[str] | None = None,
) -> Iterator[str]:
    """The names of a folder's files, without hidden ones. A filter that is None allows all."""
    endings = "" if suffixes is None else tuple(suffixes)
    beginnings = "" if prefixes is None else tuple(prefixes)
    for entry in list(os.scandir(dirname)):
        name = entry.name
        is_wanted = name.startswith(beginnings) and name.endswith(endings) and name[0] != "."
        if is_wanted and name not in (exclude_filenames or ()) and not entry.is_dir():
            yield name


def _search(command: str, paths: str | None) -> str | None:
    if os.path.isabs(command) and os.path.isfile(command):
        return os.path.normcase(os.path.normpath(command))
    folders = (os.environ.get("PATH") if paths is None else paths) or os.defpath
    endings = os.environ.get("PATHEXT", "").split(";") if os.name == "nt" else [""]
    for folder in folders.split(os.pathsep):
        for ending in endings:
            path = os.path.join(folder, command + ending)
            if os.path.isfile(path):
                return os.path.normcase(os.path.abspath(path))
    return None


def stand_in(command: str) -> str | None:
    """The runner's own program for one of LLVM's test tools."""
    if command not in _BUILT_IN_TOOLS or engine.channel is None:
        return None
    folder = engine.call("folder_of_stand_ins")
    return _search(command, engine.from_runner(folder)) if folder else None


def which(command: str, paths: str | None = None) -> str | None:
    """Finds a program in `paths`, a list of folders in the form of `PATH`."""
    found = _search(command, paths)
    if found or command not in _BUILT_IN_TOOLS:
        return found
    # Configs try several places and spellings in turn. Ours must not get ahead of a real one.
    if _search(command, None) or _search(command.lower(), None):
        return None
    return stand_in(command)


def checkToolsPath(dir: str, tools: Iterable[str]) -> bool:
    return all(os.path.exists(os.path.join(dir, tool)) for tool in tools)


def whichTools(tools: list[str], paths: str) -> str | None:
    return next((dir for dir in paths.split(os.pathsep) if checkToolsPath(dir, tools)), None)


class ExecuteCommandTimeoutException(Exception):
    def __init__(self, msg: str, out: str, err: str, exitCode: int) -> None:
        super().__init__(msg)
        self.msg, self.out, self.err, self.exitCode = msg, out, err, exitCode


def executeCommand(
    command: Any,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    input: str | bytes | None = None,
    timeout: float | None = 0,
    redirect_stderr: bool = False,
) -> tuple[str, str, int]:
    """Returns a command's output, error output and status. `timeout` is in seconds; 0 is none."""
    from subprocess import PIPE, STDOUT, Popen, TimeoutExpired

    stderr = STDOUT if redirect_stderr else PIPE
    child = Popen(command, cwd=cwd, env=env, stdin=PIPE, stdout=PIPE, stderr=stderr)
    try:
        out, err = child.communicate(to_bytes(input or b""), timeout or None)
    except TimeoutExpired:
        killProcessAndChildren(child.pid)
        try:
            # A descendant that left the tree may hold the pipes for ever.
            out, err = child.communicate(timeout=1)
        except TimeoutExpired as partial:
            out, err = partial.stdout or b"", partial.stderr or b""
        raise ExecuteCommandTimeoutException(
            f"Reached timeout of {timeout} seconds",
            to_string(out),
            to_string(err or b""),
            child.wait(),
        ) from None
    return to_string(out), to_string(err or b""), child.returncode


def runCommandCached(lit_config: LitConfig, cmd: Any, allow_failure: bool, **kwargs: Any) -> Any:
    """What `lit_config.run_command_cached` does when it has not seen the command."""
    import subprocess

    try:
        return subprocess.run(cmd, capture_output=True, check=True, **kwargs).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        if not allow_failure:
            lit_config.fatal(f"Failed to run {cmd}: {error}\n{getattr(error, 'stderr', '')}")
        return None


def capture(args: Any, env: Mapping[str, str] | None = None) -> str:
    return executeCommand(args, env=env)[0]


def killProcessAndChildrenIsSupported() -> tuple[bool, str]:
    return True, ""


def _parents() -> dict[int, int]:
    """The parent of every process."""
    if sys.platform != "linux":
        rows = capture(["ps", "-A", "-o", "pid=", "-o", "ppid="]).splitlines()
        return {int(pid): int(parent) for pid, parent in map(str.split, rows)}
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                parents[int(pid)] = int(file.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            pass
    return parents


def killProcessAndChildren(pid: int) -> None:
    tree = [pid]
    if os.name == "nt":
        capture(["taskkill", "/F", "/T", "/PID", str(pid)])
    else:
        parents = _parents()
        for member in tree:
            tree.extend(child for child, parent in parents.items() if parent == member)
    for member in tree:
        try:
            os.kill(member, 9)
        except OSError:
            pass


def isAIXTriple(target_triple: str) -> bool:
    return "aix" in target_triple


def addAIXVersion(target_triple: str) -> str:
    release, level, pack = map(int, capture(["oslevel", "-s"]).split("-")[:3])
    return target_triple.replace("aix", f"aix{release / 1000:.1f}.{level}.{pack}")


def isMacOSTriple(target_triple: str) -> bool:
    return any(system in target_triple for system in ("darwin", "macos"))


def _ask_about_sdk(config: Any, question: str) -> str | None:
    if not isMacOSTriple(config.target_triple):
        return None
    try:
        answer, _, status = executeCommand(["xcrun", question, "--sdk", "macosx"])
    except OSError:
        return None
    return (status == 0 and answer.strip()) or None


def usePlatformSdkOnDarwin(config: Any, lit_config: LitConfig) -> None:
    if root := _ask_about_sdk(config, "--show-sdk-path"):
        lit_config.note(f"using SDKROOT: {root!r}")
        config.environment["SDKROOT"] = root


def findPlatformSdkVersionOnMacOS(config: Any, lit_config: LitConfig) -> str | None:
    return _ask_about_sdk(config, "--show-sdk-version")
