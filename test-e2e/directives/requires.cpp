// The test runs only where the expression holds. Braces enclose a regex.
// REQUIRES: c++{{17|20|23}} && !freestanding
// RUN: %{build} -fsyntax-only

template <auto Value> constexpr auto twice = Value * 2;
static_assert(twice<21> == 42);
