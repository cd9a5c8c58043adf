// One command's output becomes another's argument, through a file.
// RUN: %{build} -o %t.out
// RUN: %t.out 3 > %t.txt
// RUN: %t.out %{readfile:%t.txt} | FileCheck %s
// CHECK: 81

#include <cstdio>
#include <cstdlib>

int main(int, char **argv) {
  int n = std::atoi(argv[1]);
  std::printf("%d", n * n);
}
