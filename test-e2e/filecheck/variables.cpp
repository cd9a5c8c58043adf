// RUN: %{build} -o %t.out
// RUN: %t.out | FileCheck %s

// CHECK:      [[NAME:[a-z]+]][0] at 0x[[#%x,BASE:]]
// CHECK-NEXT: [[NAME]][1] at 0x[[#%x,BASE+4]]

#include <cinttypes>
#include <cstdio>

int main() {
  std::int32_t values[2];
  for (int i = 0; i < 2; ++i)
    std::printf("values[%d] at 0x%" PRIxPTR "\n", i, reinterpret_cast<std::uintptr_t>(&values[i]));
}
