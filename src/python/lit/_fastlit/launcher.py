"""Takes built-in parameters from launcher scripts, such as an LLVM build's `llvm-lit`."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

# How `lit.main.main` finds the runner, and hands it what is no string and so no `--param`.
RUNNER_VARIABLE = "FASTLIT_EXECUTABLE"
PARAMS_VARIABLE = "FASTLIT_BUILTIN_PARAMS"

is_reading = False
# The `lit` folder of the tree whose `lit.llvm` is in use.
tree: str | None = None


class Reached(BaseException):
    """A script that is only being read has called `lit.main.main`."""


def builtin_params(script: str | None) -> dict[str, Any]:
    params: dict[str, Any] = {}
    if handed_over := os.environ.pop(PARAMS_VARIABLE, None):
        import ast

        params.update(ast.literal_eval(handed_over))
    if script:
        params.update(_read(script))
    return params


def _read(script: str) -> Any:
    """Runs the script up to its call of `main`, and adopts the `lit.llvm` that it would use."""
    global is_reading
    known_folders = set(sys.path)
    is_reading = True
    try:
        with open(script, "rb") as file:
            code = compile(file.read(), script, "exec", dont_inherit=True)
        if "main" not in code.co_names:
            raise ValueError("it does not call lit.main.main")
        exec(code, {"__name__": "__main__", "__file__": script})
        raise ValueError("it does not call lit.main.main")
    except Reached as reached:
        added = (os.path.join(folder, "lit") for folder in sys.path if folder not in known_folders)
        use_tree(next((lit for lit in added if os.path.isdir(os.path.join(lit, "llvm"))), None))
        return reached.args[0]
    except Exception as error:
        print(f"{sys.argv[0]}: error: cannot use --llvm-lit {script}: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        is_reading = False


class _TreeFinder:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "lit.llvm" or tree is None:
            return None
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(name, [tree])


def use_tree(folder: str | None) -> None:
    global tree
    if folder:
        tree = folder
        sys.meta_path.insert(0, _TreeFinder)
