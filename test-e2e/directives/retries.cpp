// A test that depends on the machine's timing may be tried again.
// ALLOW_RETRIES: 2
// RUN: %{build} -o %t.out
// RUN: %t.out

#include <ctime>

int main() {
  std::time_t start = std::time(nullptr);
  for (volatile int i = 0; i < 1000000; i = i + 1) {
  }
  return std::difftime(std::time(nullptr), start) <= 1 ? 0 : 1;
}
