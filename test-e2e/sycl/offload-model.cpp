// The parameter enable_new_offload_model decides which tool links device code.
// RUN: %{build} -### 2>&1 | FileCheck %s --check-prefix=%if new-offload-model %{NEW%} %else %{OLD%}
// NEW: clang-linker-wrapper
// OLD-NOT: clang-linker-wrapper
// OLD: sycl-post-link

int main() {}
