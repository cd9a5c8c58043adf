// The later lines have no run substitution, yet they check each variant's own output.
// RUN: %{build} -o %t.out
// RUN: %{run} %t.out > %t.txt
// RUN: FileCheck %s --input-file %t.txt -DNAME=%if threads %{threads%} %else %{serial%}
// RUN: count 1 < %t.txt
// CHECK: ran on [[NAME]]

#include "backend.h"
#include <cstdio>

int main() {
  for_each_index(1, [](int) { std::printf("ran on %s\n", backend()); });
}
