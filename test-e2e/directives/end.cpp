// Directives are read only as far as the marker below.
// RUN: %{build} -o %t.out
// RUN: %t.out | count 1
// END.

#include <cstdio>

int main() { std::puts("RUN: this is output, not a command"); }
