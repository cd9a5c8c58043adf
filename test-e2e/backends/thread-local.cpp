// Counting in a thread-local works only while there is one thread.
// XFAIL: threads
// RUN: %{build} -o %t.out
// RUN: %{run} %t.out

#include "backend.h"

thread_local int calls = 0;

int main() {
  for_each_index(4, [](int) { ++calls; });
  return calls == 4 ? 0 : 1;
}
