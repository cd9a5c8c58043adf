// REQUIRES: aspect-usm_host_allocations && aspect-usm_shared_allocations
// RUN: %{build} -o %t.out
// RUN: env KINDS=host %{run} %t.out 2>&1 | FileCheck %s --check-prefix=HOST --implicit-check-not=shared
// RUN: env KINDS="host;shared" %{run} %t.out 2>&1 | FileCheck %s --check-prefixes=HOST,SHARED
// HOST: host memory holds 42
// SHARED-NEXT: shared memory holds 42

#include <cstdlib>
#include <iostream>
#include <sstream>
#include <sycl/sycl.hpp>

int main() {
  sycl::queue queue;
  std::istringstream kinds{std::getenv("KINDS")};
  for (std::string kind; std::getline(kinds, kind, ';');) {
    auto place = kind == "host" ? sycl::usm::alloc::host : sycl::usm::alloc::shared;
    int *value = sycl::malloc<int>(1, queue, place);
    queue.single_task([=] { *value = 42; }).wait();
    std::cout << kind << " memory holds " << *value << '\n';
    sycl::free(value, queue);
  }
}
