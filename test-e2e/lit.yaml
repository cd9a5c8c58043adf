# An example suite that needs only a C++ compiler. `backends/` adds variants, and `sycl/` is a
# suite of its own that runs where there is a SYCL toolchain.
name: e2e
suffixes: [.cpp]
excludes: [Inputs]
timeout: 120

params:
  cxx: {default: "${env.CXX}"}
  test-mode: {choices: [full, build-only, run-only], default: full}

tools:
  compiler: ["${cxx}", c++, g++, clang++]

features: [c++17]
substitutions:
  "%cxx": "${compiler} -std=c++17"
  "%{build}": "%cxx %s"

when:
  - if: "!compiler"
    error: no C++ compiler is on PATH; give --param cxx=PATH
