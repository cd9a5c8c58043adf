// One command, defined once and run with two settings.
// DEFINE: %{type} =
// DEFINE: %{check} = %{build} -DTYPE=%{type} -o %t.out && \
// DEFINE:            %t.out | FileCheck %s --check-prefix

// REDEFINE: %{type} = int
// RUN: %{check} WHOLE
// WHOLE: 7 / 2 = 3{{$}}

// REDEFINE: %{type} = double
// RUN: %{check} REAL
// REAL: 7 / 2 = 3.5

#include <cstdio>

int main() { std::printf("7 / 2 = %g\n", static_cast<double>(TYPE(7) / 2)); }
