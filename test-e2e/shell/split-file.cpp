// One file holds a program, its input and its expected output.
// RUN: rm -rf %t && split-file %s %t && cd %t
// RUN: %cxx upper.cpp -o upper.out
// RUN: ./upper.out < input.txt > actual.txt
// RUN: diff --strip-trailing-cr expected.txt actual.txt

//--- upper.cpp
#include <cctype>
#include <cstdio>

int main() {
  for (int c; (c = std::getchar()) != EOF;)
    std::putchar(std::toupper(c));
}
//--- input.txt
quiet words
//--- expected.txt
QUIET WORDS
