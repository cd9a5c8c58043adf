"""Run the portable shell cases under Wine with lit and with fastlit, and compare the verdicts.

usage: versus_lit.py FASTLIT_EXE POSIX_TOOLS_EXE PYTHON_EXE LIT_PACKAGE_FOLDER
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = Path(__file__).resolve().parents[2] / "tests" / "cases" / "lit"
POSIX_TOOLS = ["true", "false", "echo", "touch", "printenv", "test", "sh"]
STAND_INS = ["FileCheck", "not", "count"]
NEEDS_UNIX = re.compile(rb"\b(ln|ls|wc|printf|flaky|sh -c|test -d|echo -ne .*\|)|-ef |/Output")


def on_windows(path: Path | str) -> str:
    return "Z:" + str(path).replace("/", "\\")


def verdicts(
    runner: list[str], suite: Path, tools: Path, scratch: Path, lit: str
) -> dict[str, str]:
    scratch.mkdir()
    report = scratch / "report.json"
    options = [f"-Dout={on_windows(scratch)}", f"-Dtools={on_windows(tools)}"]
    finished = subprocess.run(
        ["wine", *runner, *options, "-o", on_windows(report), on_windows(suite)],
        env={**os.environ, "PYTHONPATH": on_windows(lit)},
        input=b"",
        capture_output=True,
        check=False,
    )
    if not report.exists():
        sys.exit(f"{runner[0]} wrote no report:\n{finished.stderr.decode(errors='replace')}")
    tests = json.loads(report.read_text())["tests"]
    return {test["name"].split(" :: ")[1]: test["code"] for test in tests}


def main() -> int:
    fastlit, posix_tools, python, lit = sys.argv[1:]
    expectations = [line.split() for line in (CASES / "expected.txt").read_text().splitlines()]
    deliberate = {words[1]: words[0] for words in expectations if len(words) > 2}
    with tempfile.TemporaryDirectory() as folder:
        suite, tools = Path(folder, "suite"), Path(folder, "tools")
        shutil.copytree(CASES, suite)
        for case in suite.glob("*.test"):
            if NEEDS_UNIX.search(case.read_bytes()):
                case.unlink()
        tools.mkdir()
        for name in POSIX_TOOLS + STAND_INS:
            shutil.copy(fastlit if name in STAND_INS else posix_tools, tools / f"{name}.exe")
        start_lit = [python, "-c", "from lit.main import main; main()"]
        theirs = verdicts(start_lit, suite, tools, Path(folder, "theirs"), lit)
        ours = verdicts([fastlit], suite, tools, Path(folder, "ours"), lit)
    wanted = {name: deliberate.get(name, verdict) for name, verdict in theirs.items()}
    wrong = sorted(
        name for name in wanted.keys() | ours.keys() if wanted.get(name) != ours.get(name)
    )
    for name in wrong:
        print(f"{name}: lit {theirs.get(name)}, fastlit {ours.get(name)}")
    same = sum(theirs[name] == ours.get(name) for name in theirs)
    passed = list(ours.values()).count("PASS")
    print(f"{len(theirs)} cases, {passed} passing: {same} as in lit, {len(wrong)} wrong")
    return 1 if wrong or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
