// RUN: %{build} -o %t.out
// RUN: %t.out | FileCheck %s

// CHECK-LABEL: squares:
// CHECK-SAME:  3 items
// CHECK-NEXT:  1
// CHECK-NEXT:  4
// CHECK-NEXT:  9
// CHECK-EMPTY:
// CHECK-LABEL: any order:
// CHECK-DAG:   item 1
// CHECK-DAG:   item 2
// CHECK-COUNT-2: done
// CHECK-NOT: error

#include <cstdio>

int main() {
  std::puts("squares: 3 items");
  for (int i = 1; i <= 3; ++i)
    std::printf("%d\n", i * i);
  std::puts("\nany order:\nitem 2\nitem 1\ndone\ndone");
}
