"""The `lit_config` that configs and formats are given: the run's options, and its diagnostics."""

from __future__ import annotations

import os
import sys

import lit.util
from lit._fastlit import engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable, NoReturn

    from lit.TestingConfig import TestingConfig

_SEVERITIES = ("note", "warning", "error", "fatal")


def _update_diff(result: Any, test: Any, commands: list[str]) -> str | None:
    from lit.DiffUpdater import diff_test_updater

    return diff_test_updater(result, test, commands)


class LitConfig:
    def __init__(
        self,
        progname: str,
        path: Iterable[object],
        diagnostic_level: str = "note",
        useValgrind: bool = False,
        valgrindLeakCheck: bool = False,
        valgrindArgs: Iterable[str] = (),
        noExecute: bool = False,
        debug: bool = False,
        isWindows: bool = False,
        order: object = "smart",
        params: dict[str, Any] | None = None,
        config_prefix: str | None = None,
        maxIndividualTestTime: int | None = None,
        maxRetriesPerTest: int | None = None,
        parallelism_groups: dict[Any, int | None] | None = None,
        per_test_coverage: bool = False,
        gtest_sharding: bool = True,
        update_tests: bool = False,
        quiet: bool = False,  # libc++ makes a LitConfig of its own, as older releases took it.
    ) -> None:
        self.progname = progname
        self.path = [str(folder) for folder in path]
        self.params = dict(params or {})
        self.order = order
        self.noExecute = noExecute
        self.isWindows = bool(isWindows)
        self.maxRetriesPerTest = maxRetriesPerTest
        self.parallelism_groups = dict(parallelism_groups or {})
        self.per_test_coverage = per_test_coverage
        self.gtest_sharding = gtest_sharding
        self.update_tests = update_tests
        self.test_updaters = [_update_diff]
        self.bashPath: str | None = None

        self.debug = debug
        self.diagnostic_level = "warning" if quiet else diagnostic_level
        self.quiet = self.diagnostic_level != "note"
        self.numErrors = self.numWarnings = 0

        self.config_prefix = config_prefix or "lit"
        self.suffixes = ["cfg.py", "cfg"]

        self.useValgrind = bool(useValgrind)
        self.valgrindLeakCheck = bool(valgrindLeakCheck)
        self.valgrindUserArgs = list(valgrindArgs)
        self.valgrindArgs: list[str] = []
        if useValgrind:
            self.valgrindArgs = engine.call("valgrind_command")

        self.forced_time_limit = maxIndividualTestTime
        self._assigned_time_limit = 0
        self._command_outputs: dict[str, Any] = {}

    # The runner finds config files itself, so their names can be read but not changed.
    config_names = property(lambda self: self._names_of(""))
    site_config_names = property(lambda self: self._names_of("site."))
    local_config_names = property(lambda self: self._names_of("local."))

    def _names_of(self, kind: str) -> tuple[str, ...]:
        return tuple(f"{self.config_prefix}.{kind}{suffix}" for suffix in self.suffixes)

    @property
    def maxIndividualTestTime(self) -> int:
        """`--timeout` if given. Configs from before lit 23 assign a limit for all suites here."""
        forced = self.forced_time_limit
        return self._assigned_time_limit if forced is None else forced

    @maxIndividualTestTime.setter
    def maxIndividualTestTime(self, seconds: object) -> None:
        if not isinstance(seconds, int) or seconds < 0:
            self._show("fatal", f"maxIndividualTestTime must be an int >= 0, not {seconds!r}")
            sys.exit(2)
        if seconds and self.forced_time_limit not in (None, seconds):
            self._show("note", self.describe_forced_limit("The test suite", seconds))
        self._assigned_time_limit = seconds

    @property
    def maxIndividualTestTimeIsSupported(self) -> tuple[bool, str]:
        return lit.util.killProcessAndChildrenIsSupported()

    def time_limit_for(self, config: TestingConfig) -> int:
        if self.forced_time_limit is not None:
            return self.forced_time_limit
        return config.maxIndividualTestTime or self._assigned_time_limit

    def describe_forced_limit(self, suite: str, wanted: int) -> str:
        forced = self.forced_time_limit
        return (
            f"{suite} configuration requested an individual test timeout of {wanted} seconds but "
            f"a timeout of {forced} seconds was requested on the command line. "
            f"Forcing timeout to be {forced} seconds."
        )

    def load_config(self, config: TestingConfig, path: str) -> TestingConfig:
        self.dbg(f"load_config from {path!r}")
        config.load_from_path(path, self)
        return config

    def substitute(self, string: str) -> str:
        """Fills each `%(name)s` with the parameter of that name."""
        try:
            return string % self.params
        except KeyError as missing:
            name = missing.args[0]
        self.fatal(f"unable to find {name!r} parameter, use '--param={name}=VALUE'")

    def getBashPath(self) -> str:
        """A bash that understands this system's paths, or an empty string."""
        if self.bashPath is None:
            bash = lit.util.which("bash", os.pathsep.join(self.path)) or lit.util.which("bash")
            if bash and self.isWindows:
                # WSL's bash cannot see its own file under a Windows path.
                sees_itself = '[[ -f "{}" ]]'.format(bash.replace("\\", "\\\\"))
                if lit.util.executeCommand([bash, "-c", sees_itself])[2] != 0:
                    bash = None
            self.bashPath = bash or ""
            if not bash:
                self.warning("Unable to find a usable version of bash.")
        return self.bashPath

    def getToolsPath(self, dir: str | None, paths: str, tools: list[str]) -> str | None:
        """The folder that holds all of `tools`: `dir` if that exists, else one of `paths`."""
        is_usable = dir is not None and os.path.isabs(dir) and os.path.isdir(dir)
        folder = lit.util.whichTools(tools, dir if dir and is_usable else paths)
        if folder or not is_usable:
            self.bashPath = lit.util.which("bash", folder) or ""
        return folder

    def run_command_cached(self, cmd: Any, allow_failure: bool = False, **kwargs: Any) -> Any:
        """The standard output of a command that is run once in a whole run. None if it failed."""
        key = repr((cmd, allow_failure, kwargs))
        if key not in self._command_outputs:
            output = lit.util.runCommandCached(self, cmd, allow_failure, **kwargs)
            self._command_outputs[key] = output
        return self._command_outputs[key]

    def diagnostic_level_enabled(self, kind: str) -> bool:
        if kind == "debug":
            return self.debug
        return _SEVERITIES.index(kind) >= _SEVERITIES.index(self.diagnostic_level)

    def dbg(self, message: object) -> None:
        self._show("debug", message)

    def note(self, message: object) -> None:
        self._show("note", message)

    def warning(self, message: object) -> None:
        self._show("warning", message)
        self.numWarnings += 1
        engine.count(warnings=1)

    def error(self, message: object) -> None:
        self._show("error", message)
        self.numErrors += 1
        engine.count(errors=1)

    def fatal(self, message: object) -> NoReturn:
        self._show("fatal", message)
        sys.exit(2)

    def _show(self, kind: str, message: object) -> None:
        """Prints a message under the place from which this method's caller was called."""
        if not self.diagnostic_level_enabled(kind):
            return
        frame = sys._getframe(2)
        file = self.with_chosen_slashes(os.path.abspath(frame.f_code.co_filename))
        sys.stderr.write(f"{self.progname}: {file}:{frame.f_lineno}: {kind}: {message}\n")
        sys.stderr.flush()

    def with_chosen_slashes(self, path: str) -> str:
        forward = lit.util.pythonize_bool(self.params.get("use_normalized_slashes"))
        return path.replace("\\", "/") if forward else path
