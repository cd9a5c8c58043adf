// A known failure: 0.1 + 0.2 is not exactly 0.3. Were it to pass, the run would fail.
// XFAIL: *
// RUN: %{build} -o %t.out
// RUN: %t.out

int main() {
  volatile double tenth = 0.1;
  return tenth + 0.2 == 0.3 ? 0 : 1;
}
