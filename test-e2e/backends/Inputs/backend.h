// A loop whose iterations run in turn, or each on a thread, as BACKEND says.
#pragma once

#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

inline const char *backend() { return std::getenv("BACKEND"); }

template <class Body> void for_each_index(int count, Body body) {
  std::vector<std::thread> threads;
  for (int index = 0; index < count; ++index) {
    if (std::strcmp(backend(), "threads") == 0)
      threads.emplace_back(body, index);
    else
      body(index);
  }
  for (std::thread &thread : threads)
    thread.join();
}
