// A barrier needs its iterations to run at the same time.
// REQUIRES: threads
// RUN: %{build} -DWIDTH=2 -o %t.narrow.out
// RUN: %{run} %t.narrow.out | FileCheck %s -D#WIDTH=2
// RUN: %{build} -DWIDTH=6 -O2 -o %t.wide.out
// RUN: %{run} %t.wide.out | FileCheck %s -D#WIDTH=6
// CHECK: [[#WIDTH]] met at the barrier

#include "backend.h"
#include <atomic>
#include <cstdio>

int main() {
  std::atomic<int> arrived{0};
  for_each_index(WIDTH, [&](int) {
    for (++arrived; arrived < WIDTH;)
      std::this_thread::yield();
  });
  std::printf("%d met at the barrier\n", arrived.load());
}
