// A command can refer to line numbers, here that of the compiler's error.
// CHECK: line.cpp:[[LINE]]:{{.*}}error:{{.*}}too narrow

// RUN: not %{build} -fsyntax-only 2>&1 | FileCheck %s -DLINE=%(line+1)
static_assert(sizeof(char) > 1, "too narrow");
