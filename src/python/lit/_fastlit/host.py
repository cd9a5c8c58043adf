"""The config host. It evaluates configs on request, and keeps their objects for the run."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which is slow.
import atexit
import os
import sys

import lit.util
from lit._fastlit import engine, errors, export, launcher, patches
from lit._fastlit.engine import from_runner, to_runner
from lit._fastlit.store import Store, components
from lit.LitConfig import LitConfig
from lit.Test import Test, TestSuite
from lit.TestingConfig import TestingConfig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Host:
    """Each public method is a request of `src/python/host.rs` or `workers.rs`."""

    store: Store

    def __init__(self, channel: engine.Channel) -> None:
        self._channel = channel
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

    def start(self, options: dict[str, Any], argv: list[Any], runner: Any, llvm_lit: Any) -> object:
        sys.argv = [options["progname"], *map(from_runner, argv[1:])]
        _offer_package_to_children(from_runner(runner))
        builtin = launcher.builtin_params(llvm_lit and from_runner(llvm_lit))
        options["params"] = {**builtin, **options["params"]}
        options["path"] = map(from_runner, options["path"])
        self.store = Store(LitConfig(**options))
        return to_runner(sys.executable)

    def load_suite(self, file: Any, folder: Any) -> object:
        lit_config = self.store.lit_config
        path, folder = from_runner(file), from_runner(folder)
        resolve = lit.util.abs_path_preserve_drive
        if config_map := lit_config.params.get("config_map"):
            path = resolve(path)
            path = config_map.get(os.path.normcase(path)) or path
        lit_config.dbg(f"loading suite config {path!r}")
        config = TestingConfig.fromdefaults(lit_config)
        config.load_from_path(path, lit_config)
        roots = resolve(config.test_source_root or folder), resolve(config.test_exec_root or folder)
        self.store.suites[len(self.store.configs)] = TestSuite(config.name, *roots, config)
        return self._keep(config, *roots)

    def load_local(self, parent: int, file: Any) -> object:
        import copy

        path = from_runner(file)
        config = copy.deepcopy(self.store.configs[parent])
        self.store.lit_config.dbg(f"loading local config {path!r}")
        config.load_from_path(path, self.store.lit_config)
        return self._keep(config, None, None)

    def _keep(
        self, config: TestingConfig, source_root: str | None, exec_root: str | None
    ) -> object:
        configs = self.store.configs
        configs.append(config)
        return len(configs) - 1, export.listing(
            config, self.store.lit_config, source_root, exec_root
        )

    def find(self, method: str, suite: int, config: int, path: str) -> object:
        store = self.store
        local, first = store.configs[config], len(store.tests)
        search = getattr(local.test_format, method)
        store.tests.extend(search(store.suites[suite], components(path), store.lit_config, local))
        return [
            {"path": "/".join(test.path_in_suite), "test": index}
            for index, test in enumerate(store.tests[first:], first)
        ]

    def finish(self, temp_dir: Any) -> object:
        store, lit_config = self.store, self.store.lit_config
        names = ("TMP", "TMPDIR", "TEMP", "TEMPDIR")
        temporary = dict.fromkeys(names, from_runner(temp_dir)) if temp_dir else {}
        os.environ.update(temporary)
        for config in {*store.configs, *(test.config for test in store.tests)}:
            config.environment.update(temporary)
            config.maxIndividualTestTime = lit_config.time_limit_for(config)
        if ignored := patches.without_effect():
            lit_config.fatal(f"fastlit cannot honour a replacement for {', '.join(ignored)}")
        groups = lit_config.parallelism_groups.items()
        return {
            "configs": [export.config(config, lit_config) for config in store.configs],
            "parallelism_groups": {str(name): size for name, size in groups if size is not None},
            "callable_groups": [
                index
                for index, config in enumerate(store.configs)
                if callable(config.parallelism_group)
            ],
            "cwd": to_runner(os.getcwd()),
            "umask": _umask(),
            "limits": _resource_limits(),
            "has_exit_handlers": atexit._ncallbacks() > self._own_exit_handlers,
        }

    def groups_of(self, keys: list[Any]) -> object:
        tests = (self.store.test(*key) for key in keys)
        groups = (_group_of(test) for test in tests)
        return [None if group is None else str(group) for group in groups]

    def snapshot(self) -> object:
        from lit._fastlit import worker

        if patches.any_applied() and sys.platform == "linux":
            return {"Err": "the suite patches lit, which a new process would not see"}
        return worker.snapshot(self.store)

    def fork(self) -> None:
        from lit._fastlit import worker

        worker.fork(self.store, self._channel.receive_descriptor())

    def become_worker(self, snapshot: str) -> None:
        from lit._fastlit import worker

        worker.lead_process_group()
        store = worker.restore(snapshot)
        self._channel.busy = False
        self._channel.send({"done": None})
        worker.serve(store, self._channel)


def _umask() -> int:
    mask = os.umask(0)
    os.umask(mask)
    return mask


def _resource_limits() -> list[tuple[int, ...]]:
    """None can have changed unless a config has imported the module."""
    resource = sys.modules.get("resource")
    if resource is None:
        return []
    kinds = {number for name, number in vars(resource).items() if name.startswith("RLIMIT_")}
    return [
        (kind, *(-1 if it == resource.RLIM_INFINITY else it for it in resource.getrlimit(kind)))
        for kind in kinds
    ]


def _group_of(test: Test) -> object:
    group = test.config.parallelism_group
    return group(test) if callable(group) else group


def _offer_package_to_children(runner: str) -> None:
    """A config's child that imports lit gets the installed one if there is one, else this."""
    ours, *others = sys.path
    if not any(os.path.isfile(os.path.join(folder, "lit", "__init__.py")) for folder in others):
        folders = filter(None, [os.environ.get("PYTHONPATH"), ours])
        os.environ["PYTHONPATH"] = os.pathsep.join(folders)
        os.environ[launcher.RUNNER_VARIABLE] = runner


def main() -> None:
    # The runner reports Ctrl-C. A traceback from here would only be noise.
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    channel = engine.connect()
    channel.exit_if_abandoned()
    channel.serve(Host(channel).handle)
