"""fastlit's implementation of the Python API that lit offers to configs and test formats.

Python's start-up is most of a short run, so these modules import nothing costly at the top.
"""

import sys

# The release whose behaviour this package follows. Configs compare it.
__versioninfo__ = (23, 1, 8)
__version__ = "23.1.8"

# Under lit these are loaded before any config is, so suites use them without an import.
_PRELOADED = "BooleanExpression DiffUpdater LitConfig Test TestRunner TestingConfig formats util"


def __getattr__(name: str) -> object:
    if name not in _PRELOADED.split():
        raise AttributeError(f"module 'lit' has no attribute '{name}'")
    __import__(f"lit.{name}")
    return sys.modules[f"lit.{name}"]
