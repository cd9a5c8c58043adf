// RUN: %{build} -o %t.out
// RUN: %{run} %t.out > %t.txt
// RUN: FileCheck %s --input-file %t.txt
// CHECK-NOT: mismatch
// CHECK: 1024 sums are right

#include <cstdio>
#include <sycl/sycl.hpp>
#include <vector>

int main() {
  constexpr int size = 1024;
  std::vector<int> sums(size);
  {
    sycl::buffer buffer{sums};
    sycl::queue{}.submit([&](sycl::handler &handler) {
      sycl::accessor out{buffer, handler, sycl::write_only};
      handler.parallel_for(size, [=](sycl::id<1> i) { out[i] = i[0] + 2 * i[0]; });
    });
  }
  for (int i = 0; i < size; ++i)
    if (sums[i] != 3 * i)
      std::printf("mismatch at %d\n", i);
  std::printf("%d sums are right\n", size);
}
