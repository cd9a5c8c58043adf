// The abort before the semicolon is expected; the check decides.
// REQUIRES: linux && aspect-ext_oneapi_native_assert
// RUN: %{build} -o %t.out
// RUN: %{run} %t.out &> %t.txt ; FileCheck %s --input-file %t.txt
// CHECK-NOT: never violated
// CHECK: Assertion{{.*}}item five is refused
// CHECK-NOT: never violated

#include <cassert>
#include <sycl/sycl.hpp>

int main() {
  sycl::queue{}
      .parallel_for(8,
                    [](sycl::id<1> i) {
                      assert(i[0] < 8 && "never violated");
                      assert(i[0] != 5 && "item five is refused");
                    })
      .wait();
}
