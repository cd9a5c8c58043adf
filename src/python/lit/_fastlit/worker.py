"""A worker runs tests whose format is written in Python, one at a time.

It is a fork of the config host. Where that cannot be, it is a new process, which takes the host's
objects from a snapshot.
"""

from __future__ import annotations

import os
import pickle
import sys

import lit.Test
from lit._fastlit import engine, errors, launcher
from lit._fastlit.store import Store, components
from lit._fastlit.updates import TestUpdaterException
from lit.Test import Result, ResultCode, Test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class Worker:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._pickled_configs: dict[tuple[int, int], bytes] = {}

    def handle(self, _request: str, arguments: dict[str, Any]) -> object:
        try:
            return {"done": self._execute(**arguments)}
        except TestUpdaterException as error:
            problem = str(error)
        except BaseException:
            problem = f"Exception during script execution:\n{errors.describe_current()}\n"
        return {"done": _export(Result(lit.Test.UNRESOLVED, problem))}

    def _execute(self, key: list[Any], marks: dict[str, bool]) -> object:
        test = self._own_copy(*key)
        vars(test).update(marks)
        result = test.config.test_format.execute(test, self.store.lit_config)
        if isinstance(result, tuple):
            result = Result(*result)
        if not isinstance(result, Result):
            raise TypeError(f"execute() must return a lit.Test.Result, not {result!r}")
        test.setResult(result)
        data = _export(result)
        data["source"] = engine.to_runner(test.getFilePath())
        if result.code is lit.Test.UNSUPPORTED:
            data["missing_features"] = _missing_features(test)
        return data

    def _own_copy(self, suite: int, config: int, index: int | None, path: str) -> Test:
        """Formats change a test's config, and count on lit to give each test its own."""
        store = self.store
        try:
            if index is not None:
                test: Test = pickle.loads(pickle.dumps(store.tests[index]))
                return test
            if (suite, config) not in self._pickled_configs:
                shared = store.suites[suite], store.configs[config]
                self._pickled_configs[suite, config] = pickle.dumps(shared)
            own_suite, own_config = pickle.loads(self._pickled_configs[suite, config])
            return Test(own_suite, components(path), own_config)
        except (AttributeError, TypeError, pickle.PickleError):
            # A class or function that a config file defines has no name to be pickled under.
            import copy

            return copy.deepcopy(store.test(suite, config, index, path))


def _missing_features(test: Test) -> list[str]:
    try:
        return test.getMissingRequiredFeatures()
    except ValueError:
        return []


def _export(result: Result) -> dict[str, object]:
    code, output = result.code, result.output
    data: dict[str, object] = {
        "code": (ResultCode.all_codes().index(code), code.name, code.label, bool(code.isFailure)),
        "output": output.decode(errors="replace")
        if isinstance(output, bytes)
        else str(output or ""),
        "elapsed": float(result.elapsed or 0),
        "allowed_attempts": int(result.max_allowed_attempts or 0),
        "updates": [str(text) if text else None for text in result.test_updater_outputs],
    }
    if result.metrics:
        import json

        metrics = result.metrics.items()
        data["metrics"] = {str(name): (m.format(), json.dumps(m.todata())) for name, m in metrics}
    if result.microResults:
        data["micro_results"] = {str(name): _export(r) for name, r in result.microResults.items()}
    return data


def serve(store: Store, channel: engine.Channel) -> NoReturn:
    """Never returns: the exit handlers that a fork inherits are the host's."""
    try:
        channel.serve(Worker(store).handle)
    finally:
        engine.flush_output()
        os._exit(0)


def lead_process_group() -> None:
    """Lets the runner kill the worker together with whatever a format has started."""
    if sys.platform != "win32":
        os.setpgid(0, 0)


def fork(store: Store, descriptor: int) -> None:
    """Starts a worker that talks to the runner through `descriptor`."""
    if sys.platform == "win32":
        raise NotImplementedError
    import warnings

    engine.flush_output()
    with warnings.catch_warnings():
        # Python warns of our one other thread, which only waits and holds no lock.
        warnings.simplefilter("ignore", DeprecationWarning)
        is_worker = os.fork() == 0
    if is_worker:
        lead_process_group()
        channel = engine.replace_channel(descriptor)
        channel.exit_if_abandoned()
        serve(store, channel)
    os.close(descriptor)


def snapshot(store: Store) -> object:
    try:
        objects = pickle.dumps(store)
    except Exception as error:
        return {"Err": f"the suite's configs cannot be pickled: {error}"}
    process = sys.path, sys.argv, dict(os.environ), os.getcwd(), launcher.tree
    return {"Ok": pickle.dumps((process, objects)).hex()}


def restore(snapshot: str) -> Store:
    (sys.path[:], sys.argv, variables, cwd, tree), objects = pickle.loads(bytes.fromhex(snapshot))
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(cwd)
    launcher.use_tree(tree)
    store: Store = pickle.loads(objects)
    return store
