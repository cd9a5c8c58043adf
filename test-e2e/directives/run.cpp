// The smallest test: build, run, and check the output.
// RUN: %{build} -o %t.out
// RUN: %t.out | FileCheck %s

#include <cstdio>

int main() {
  // CHECK: Hello from line [[@LINE+1]]
  std::printf("Hello from line %d\n", __LINE__);
}
