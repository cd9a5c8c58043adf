// REQUIRES: aspect-fp64
// RUN: %{build} -DTYPE=float -o %t.float.out
// RUN: %{run} %t.float.out | FileCheck %s --check-prefix=FLOAT
// RUN: %{build} -DTYPE=double -o %t.double.out
// RUN: %{run} %t.double.out | FileCheck %s --check-prefix=DOUBLE
// FLOAT: 16777216
// DOUBLE: 16777217

#include <cstdio>
#include <sycl/sycl.hpp>

int main() {
  // One more than this is the first whole number that a float cannot hold.
  TYPE value = 1 << 24;
  {
    sycl::buffer<TYPE> buffer{&value, 1};
    sycl::queue{}.submit([&](sycl::handler &handler) {
      sycl::accessor number{buffer, handler};
      handler.single_task([=] { number[0] += 1; });
    });
  }
  std::printf("%.0f\n", static_cast<double>(value));
}
