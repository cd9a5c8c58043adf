// RUN: %{build} -o %t.out
// RUN: not %t.out fail 2>&1 | FileCheck %s --check-prefix=FAILS
// RUN: not --crash %t.out 2>&1 | FileCheck %s --check-prefix=ABORTS
// FAILS: giving up
// ABORTS: Assertion{{.*}}argc > 1

#include <cassert>
#include <cstdio>

int main(int argc, char **) {
  assert(argc > 1);
  std::fputs("giving up\n", stderr);
  return 3;
}
