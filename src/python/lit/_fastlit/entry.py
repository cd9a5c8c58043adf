"""The script that the runner starts."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("fastlit needs Python 3.8 or later, not " + sys.version.split()[0])
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != os.path.realpath(here)]
    sys.path.insert(0, os.path.dirname(os.path.dirname(here)))

    from lit._fastlit import host

    # The wish for no bytecode is about the user's folders, not about our cache.
    if sys.dont_write_bytecode and not os.path.exists(str(host.__spec__.cached)):
        import compileall

        compileall.compile_dir(sys.path[0], quiet=2)
    host.main()
