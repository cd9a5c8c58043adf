// A backslash continues a command on the next line.
// RUN: %{build} -DROWS=3 \
// RUN:          -DCOLUMNS=4 \
// RUN:          -o %t.out
// RUN: %t.out | FileCheck %s
// CHECK: 12 cells

#include <cstdio>

int main() { std::printf("%d cells\n", ROWS * COLUMNS); }
