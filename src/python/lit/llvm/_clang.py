"""The variables and substitutions that suites which run clang depend on."""

from __future__ import annotations

import os

from lit.llvm.subst import ToolSubst

# These would change what the driver or libclang does.
DISTURBING_VARIABLES = (
    """
    C_INCLUDE_PATH CINDEXTEST_PREAMBLE_FILE COMPILER_PATH CPATH CPLUS_INCLUDE_PATH
    LIBCLANG_BGPRIO_EDIT LIBCLANG_BGPRIO_INDEX LIBCLANG_CODE_COMPLETION_LOGGING LIBCLANG_LOGGING
    LIBCLANG_NOTHREADS LIBCLANG_OBJTRACKING LIBCLANG_RESOURCE_USAGE LIBCLANG_TIMING LIBRARY_PATH
    OBJC_INCLUDE_PATH OBJCPLUS_INCLUDE_PATH RC_DEBUG_OPTIONS
""".split()
    + ([] if os.name == "nt" else ["INCLUDE"])
)

_STANDARDS = {"98": "98", "11": "11", "14": "14", "17": "17", "20": "20", "23": "2b"}
# A closed range must come before the open one that its name starts with.
_RANGES = "98-14 98- 11-14 11- 14- 17-20 17- 20- 23-".split()

_BARE_DRIVERS = {
    "clang": "%clang",
    "clang++": "%clangxx",
    "clang-cc": "%clang_cc1",
    "clang-cl": "%clang_cl",
    "clang -cc1 -analyze": "%clang_analyze_cc1",
    "clang -cc1": "%clang_cc1",
}


def standards() -> list[tuple[str, str]]:
    """`%std_cxx11-` and its kin: the range's newest standard, less `LIT_CLANG_STD_GROUP` steps."""
    steps = int(os.environ.get("LIT_CLANG_STD_GROUP", "0"))
    years = list(_STANDARDS)
    pairs = []
    for name in _RANGES:
        oldest, newest = name.split("-")
        choices = years[years.index(oldest) : years.index(newest or years[-1]) + 1][::-1]
        pairs.append((f"%std_cxx{name}", "-std=c++" + _STANDARDS[choices[steps % len(choices)]]))
    return pairs


def drivers(clang: str, headers: str, flags: list[str]) -> list[ToolSubst]:
    table = {
        "%clang": [clang],
        "%clang_analyze_cc1": ["%clang_cc1", "-analyze", "-setup-static-analyzer"],
        "%clang_cc1": [clang, "-cc1", "-internal-isystem", headers, "-nostdsysteminc"],
        "%clang_cpp": [clang, "--driver-mode=cpp"],
        "%clang_cl": [clang, "--driver-mode=cl"],
        "%clang_dxc": [clang, "--driver-mode=dxc"],
        "%clangxx": [clang, "--driver-mode=g++"],
    }
    return [ToolSubst(key, words[0], extra_args=words[1:] + flags) for key, words in table.items()]


def prohibitions() -> list[tuple[str, str]]:
    """Each turns a wrong way to call the driver into a command that cannot be found."""
    bare = [
        (" " + name.replace("+", r"\+") + " ", f"Do not use '{name}' in tests, use '{better}'.")
        for name, better in _BARE_DRIVERS.items()
    ]
    misspelled = [
        (f" %clang-{mode} ", f"invalid substitution, use '%clang_{mode}'.")
        for mode in ("cc1", "cpp", "cl")
    ]
    return [(key, f'"*** {advice} ***"') for key, advice in bare + misspelled]
