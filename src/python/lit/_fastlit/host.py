"""The config host. It evaluates configs on request, and keeps their objects for the run."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which is slow.
import atexit
import os
import sys

import lit.util
from lit._fastlit import engine, errors, export
from lit._fastlit.engine import from_runner, to_runner
from lit.LitConfig import LitConfig
from lit.Test import Test, TestSuite
from lit.TestingConfig import TestingConfig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Host:
    """Each public method is a request of `src/python/host.rs`. Objects go by their index."""

    lit_config: LitConfig

    def __init__(self) -> None:
        self.configs: list[TestingConfig] = []
        self.suites: dict[int, TestSuite] = {}
        self.tests: list[Test] = []
        # What Python registers for itself, before any config has run.
        self._own_exit_handlers = atexit._ncallbacks()

    def handle(self, name: str, arguments: dict[str, Any]) -> object:
        try:
            return {"done": getattr(self, name)(**arguments)}
        except SystemExit as request:
            if request.code is None or isinstance(request.code, int):
                return {"exited": int(request.code or 0)}
            print(request.code, file=sys.stderr)
            return {"exited": 1}
        except KeyboardInterrupt:
            return {"exited": 130}
        except Exception:
            print(f"{sys.argv[0]}: fatal: {errors.describe_current()}", end="", file=sys.stderr)
            return {"exited": 2}

    def start(self, options: dict[str, Any], argv: list[Any], llvm_lit: Any) -> None:
        sys.argv = [options["progname"], *map(from_runner, argv[1:])]
        options["path"] = map(from_runner, options["path"])
        self.lit_config = LitConfig(**options)
        _offer_package_to_children()

    def load_suite(self, file: Any, folder: Any) -> object:
        path, folder = from_runner(file), from_runner(folder)
        resolve = lit.util.abs_path_preserve_drive
        if config_map := self.lit_config.params.get("config_map"):
            path = resolve(path)
            path = config_map.get(os.path.normcase(path)) or path
        self.lit_config.dbg(f"loading suite config {path!r}")
        config = TestingConfig.fromdefaults(self.lit_config)
        config.load_from_path(path, self.lit_config)
        roots = resolve(config.test_source_root or folder), resolve(config.test_exec_root or folder)
        self.suites[len(self.configs)] = TestSuite(config.name, *roots, config)
        return self._keep(config, *roots)

    def load_local(self, parent: int, file: Any) -> object:
        import copy

        path = from_runner(file)
        config = copy.deepcopy(self.configs[parent])
        self.lit_config.dbg(f"loading local config {path!r}")
        config.load_from_path(path, self.lit_config)
        return self._keep(config, None, None)

    def _keep(
        self, config: TestingConfig, source_root: str | None, exec_root: str | None
    ) -> object:
        self.configs.append(config)
        return len(self.configs) - 1, export.listing(config, source_root, exec_root)

    def find(self, method: str, suite: int, config: int, path: str) -> object:
        local = self.configs[config]
        search = getattr(local.test_format, method)
        first = len(self.tests)
        self.tests.extend(search(self.suites[suite], _components(path), self.lit_config, local))
        return [
            {"path": "/".join(test.path_in_suite), "test": index}
            for index, test in enumerate(self.tests[first:], first)
        ]

    def finish(self, temp_dir: Any) -> object:
        lit_config = self.lit_config
        names = ("TMP", "TMPDIR", "TEMP", "TEMPDIR")
        temporary = dict.fromkeys(names, from_runner(temp_dir)) if temp_dir else {}
        os.environ.update(temporary)
        for config in {*self.configs, *(test.config for test in self.tests)}:
            config.environment.update(temporary)
            config.maxIndividualTestTime = lit_config.time_limit_for(config)
        groups = lit_config.parallelism_groups.items()
        return {
            "configs": [export.config(config, lit_config.update_tests) for config in self.configs],
            "parallelism_groups": {str(name): size for name, size in groups if size is not None},
            "callable_groups": [
                index
                for index, config in enumerate(self.configs)
                if callable(config.parallelism_group)
            ],
            "cwd": to_runner(os.getcwd()),
            "environment": export.environment(os.environ),
            "has_exit_handlers": atexit._ncallbacks() > self._own_exit_handlers,
        }

    def groups_of(self, tests: list[Any]) -> object:
        groups = []
        for suite, config, index, path in tests:
            if index is None:
                test = Test(self.suites[suite], _components(path), self.configs[config])
            else:
                test = self.tests[index]
            group = self.configs[config].parallelism_group(test)
            groups.append(None if group is None else str(group))
        return groups


def _components(path: str) -> tuple[str, ...]:
    return tuple(path.split("/")) if path else ()


def _offer_package_to_children() -> None:
    """A config's child that imports lit gets the installed one if there is one, else this."""
    ours, *others = sys.path
    if not any(os.path.isfile(os.path.join(folder, "lit", "__init__.py")) for folder in others):
        folders = filter(None, [os.environ.get("PYTHONPATH"), ours])
        os.environ["PYTHONPATH"] = os.pathsep.join(folders)


def main() -> None:
    # The runner reports Ctrl-C. A traceback from here would only be noise.
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    channel = engine.connect()
    channel.exit_if_abandoned()
    channel.serve(Host().handle)
