// Dynamic exception specifications left the language in C++17, so this is not run.
// UNSUPPORTED: c++17
// RUN: %{build} -fsyntax-only

void may_throw() throw(int) {}
