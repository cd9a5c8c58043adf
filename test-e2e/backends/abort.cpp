// The abort before the semicolon is expected; the check decides.
// RUN: %{build} -o %t.out
// RUN: %{run} %t.out &> %t.txt ; FileCheck %s --input-file %t.txt
// CHECK: Assertion{{.*}}index != 2
// CHECK-NOT: The test ended.

#include "backend.h"
#include <cassert>
#include <cstdio>

int main() {
  for_each_index(4, [](int index) { assert(index != 2); });
  std::puts("The test ended.");
}
