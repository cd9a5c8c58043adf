// Several check prefixes under different settings, one of them with semicolons.
// RUN: %{build} -o %t.out
// RUN: %{run} %t.out | FileCheck %s --check-prefixes=DEFAULT,%if threads %{THREADS%} %else %{SERIAL%}
// RUN: env SIZES="2;4;8" %{run} %t.out 2>&1 | FileCheck %s --check-prefix=SIZES

// DEFAULT: sum of 3 is 3
// SERIAL:  3 on the main thread
// THREADS: 0 on the main thread

// SIZES: sum of 2 is 1
// SIZES: sum of 4 is 6
// SIZES: sum of 8 is 28

#include "backend.h"
#include <atomic>
#include <cstdio>

int main() {
  const char *sizes = std::getenv("SIZES") ? std::getenv("SIZES") : "3";
  const std::thread::id main_thread = std::this_thread::get_id();
  for (char *end; int size = std::strtol(sizes, &end, 10); sizes = end + (*end == ';')) {
    std::atomic<int> sum{0}, on_main{0};
    for_each_index(size, [&](int index) {
      sum += index;
      on_main += std::this_thread::get_id() == main_thread;
    });
    std::printf("sum of %d is %d, %d on the main thread\n", size, sum.load(), on_main.load());
  }
}
